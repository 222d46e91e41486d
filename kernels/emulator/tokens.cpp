#include "kernels/emulator/tokens.hpp"

#include <algorithm>
#include <cctype>

#include "kernels/emulator/listing.hpp"
#include "lab/text.hpp"

namespace ulplab::emulator {
namespace {

size_t word_length(std::string_view text) {
  const bool is_number = std::isdigit(static_cast<unsigned char>(text[0])) != 0;
  size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    if (text.substr(length).starts_with("::")) {
      ++length;
    } else if (c == '.' && text[0] == '.') {
      break;  // Directives may touch, as in .reg.b16.
    } else if (std::isalnum(static_cast<unsigned char>(c)) == 0 && !is_one_of(c, '_', '$', '.')) {
      const bool in_exponent = is_number && is_one_of(c, '+', '-') && is_one_of(text[length - 1], 'e', 'E') &&
                               text.substr(0, length).find_first_of("xXfFdD") == std::string_view::npos;
      if (!in_exponent) break;
    }
  }
  return length;
}

}  // namespace

std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  const auto through = [&](std::string_view end) {
    return std::min(text.find(end, 1), text.size() - end.size()) + end.size();
  };
  for (size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    const auto c = static_cast<unsigned char>(text[0]);
    length = std::isalnum(c) != 0 || is_one_of(text[0], '_', '$', '.', '%') ? word_length(text) : 1;
    if (c == '"') length = through("\"");
    const std::string_view token = text.substr(0, length);
    // These end with their lines.
    if (text.starts_with("//") || is_one_of(token, ".loc", ".file", ".version", ".target", ".address_size")) {
      length = through("\n");
    } else if (text.starts_with("/*")) {
      length = through("*/");
    } else if (c > ' ') {
      tokens.push_back(token);
    }
  }
  return tokens;
}

Cursor Cursor::take(size_t count) {
  if (count >= rest_.size()) throw NoBits("its PTX has a statement that is not modelled");
  const Cursor part(rest_.first(count));
  rest_ = rest_.subspan(count + 1);
  return part;
}

std::string_view Cursor::next() {
  const std::string_view token = peek();
  take(0);
  return token;
}

bool Cursor::accept(std::string_view token) {
  if (peek() != token) return false;
  next();
  return true;
}

void Cursor::expect(std::string_view token) {
  if (!accept(token)) throw NoBits("{} in its PTX is not modelled", in_quotes(peek()));
}

Cursor Cursor::inside() {
  size_t count = 0;
  for (int depth = 1; count < rest_.size(); ++count) {
    depth += static_cast<int>(is_one_of(rest_[count], "{", "(")) -
             static_cast<int>(is_one_of(rest_[count], "}", ")"));
    if (depth == 0) break;
  }
  return take(count);
}

Cursor Cursor::statement() { return take(std::ranges::find(rest_, ";") - rest_.begin()); }

}  // namespace ulplab::emulator
