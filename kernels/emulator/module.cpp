#include "kernels/emulator/module.hpp"

#include <charconv>

#include "lab/text.hpp"
#include "ulplab/detail/rounding.hpp"

namespace ulplab::emulator {
namespace {

template <class T, class... Base>
T number_in(std::string_view digits, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base...);
  if (error != std::errc() || end != digits.end())
    throw NoBits("{} in its PTX is not modelled", in_quotes(digits));
  return value;
}

u64 whole_number(std::string_view token) {
  if (token.ends_with('U')) token.remove_suffix(1);
  if (token.starts_with("0x") || token.starts_with("0X")) return number_in<u64>(token.substr(2), 16);
  if (token.starts_with("0b")) return number_in<u64>(token.substr(2), 2);
  return number_in<u64>(token, token.starts_with('0') ? 8 : 10);
}

bool is_space(std::string_view token) {
  return is_one_of(token, ".reg", ".param", ".local", ".shared", ".global", ".const");
}

}  // namespace

u64 literal(Cursor& text, Type type) {
  const bool negative = text.accept("-");
  const std::string token = lowercase(text.peek());
  const std::string_view digits = text.next();
  const bool has_bits = token.starts_with("0f") || token.starts_with("0d");
  if (!has_bits && (token.starts_with("0x") || token.find_first_of(".e") == std::string::npos))
    return negative ? -whole_number(digits) : whole_number(digits);
  const Format written = token.starts_with("0f") ? f32 : f64;
  const u64 bits = (has_bits ? number_in<u64>(digits.substr(2), 16) : bits_of(number_in<double>(digits))) ^
                   (negative ? written.sign_mask() : 0);
  const Format format = type.bits == 64 ? f64 : f32;
  return format == written ? bits : encode(format, round_to(format, decode(written, bits)).value);
}

std::vector<Declaration> declarations_of(Cursor text) {
  std::vector<Declaration> found;
  for (Declaration common; !text.done(); text.accept(",")) {
    for (bool is_first = true; text.peek().starts_with('.'); is_first = is_first && !is_space(common.space)) {
      const std::string_view word = text.next();
      if (word == ".align") text.next();
      if (is_one_of(word, ".v2", ".v4")) refuse_instruction("a variable of the kind " + std::string(word));
      // A pointer names the space that it points into, after its own.
      if (is_space(word) && (is_first || common.space.empty())) common.space = word;
      common.type = type_named(word.substr(1)).value_or(common.type);
    }
    Declaration& own = found.emplace_back(common);
    own.name = text.next();
    if (text.accept("<")) {
      own.numbered = whole_number(text.next());
      text.expect(">");
    }
    for (; text.accept("["); text.expect("]"))
      own.count *= text.peek() == "]" ? 0 : whole_number(text.next());
    if (text.accept("=")) own.values = std::exchange(text, Cursor());
  }
  return found;
}

Module::Module(Cursor text) {
  while (!text.done()) {
    if (is_space(text.peek())) {
      for (const Declaration& own : declarations_of(text.statement())) variables[own.name] = own;
      continue;
    }
    const std::string_view token = text.next();
    if (token == "{") text.inside();  // A section for a debugger.
    if (token != ".entry" && token != ".func") continue;
    Routine routine;
    if (text.accept("(")) routine.results = text.inside();
    const std::string_view name = text.next();
    if (text.accept("(")) routine.parameters = text.inside();
    while (!is_one_of(text.peek(), "{", ";")) text.next();
    if (text.next() == ";") continue;
    routine.body = text.inside();
    routines[name] = routine;
  }
}

}  // namespace ulplab::emulator
