#include "lab/read/text.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/read/market.hpp"
#include "lab/read/matlab.hpp"
#include "lab/read/source.hpp"
#include "lab/text.hpp"

namespace ulplab::read {
namespace {

// What spreadsheets, R and pandas write for a value that is missing or failed.
constexpr auto missing_marks =
    std::to_array<std::string_view>({"#n/a", "#nv", "#n/d", "#n/b", "na", "n/a", "<na>", "null", "none"});

std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find_first_of(" \t,;\"'[]()"));
}

bool is_missing_mark(std::string_view word) {
  // #DIV/0!, #NAME? and their translations.
  if (word.starts_with('#') && (word.ends_with('!') || word.ends_with('?')))
    return word.find_first_of("aeiou") == std::string_view::npos;
  return word.size() < 8 && std::ranges::find(missing_marks, lowercase(word)) != missing_marks.end();
}

// A comment starts a line with #, %, // or Markdown's fence, or follows a space with #. A spreadsheet's #N/A
// is none.
std::string_view without_comment(std::string_view line) {
  const std::string_view start = trimmed(line);
  if (start.starts_with('%') || start.starts_with("//") || start.starts_with("```")) return {};
  for (size_t at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    const std::string_view before = line.substr(0, at);
    const bool apart =
        trimmed(before).empty() || (before.back() == ' ' && (at + 1 == line.size() || line[at + 1] == ' '));
    if (apart && std::ranges::count(before, '"') % 2 == 0 && !is_missing_mark(first_word(line.substr(at))))
      return before;
  }
  return line;
}

struct Lines {
  std::vector<Line> kept;
  std::optional<Line> banner;   // Of Matrix Market.
  std::optional<Line> caption;  // The last comment before any of them, without its #.
  std::vector<std::string> notes;
};

// Comments that hold numbers might be rows with a label such as #1, so they get a note.
Lines lines_of(std::string_view text, u64 skipped, const Numbers& numbers) {
  Lines lines;
  std::vector<Line> comments;
  MatlabGuard matlab;
  for (size_t number = 1; !text.empty(); ++number) {
    const size_t end =
        std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
    const Line whole{number, text.substr(0, end)};
    const std::string_view line = without_comment(whole.text);
    const bool comment = line.size() < end && trimmed(line).empty();
    matlab.check(whole, numbers);
    if (!lines.banner && is_market_banner(whole.text)) lines.banner = whole;
    if (comment && lines.kept.empty() && trimmed(whole.text).starts_with('#'))
      lines.caption = {number, trimmed(whole.text).substr(1)};
    if (number > skipped && !lines.banner && comment && holds_numbers(whole.text)) comments.push_back(whole);
    if (number == skipped && holds_numbers(line))
      lines.notes.push_back(
          fmt::format("--skip-lines passed over numbers, down to line {}: {}", number, in_quotes(line)));
    // A spreadsheet saves a blank row as its separators.
    if (number > skipped && line.find_first_not_of(" \t,;") != std::string_view::npos)
      lines.kept.push_back({number, line});
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
  if (!comments.empty()) {
    lines.notes.push_back(fmt::format("passed over {} with numbers, from line {}: {}",
                                      counted(comments.size(), "comment"), comments[0].number,
                                      in_quotes(comments[0].text)));
  }
  return lines;
}

// Without the "x =" of "x = [1, 2]", or the "loss:" of "loss: tensor([1.])".
std::string_view without_label(std::string_view line) {
  const size_t end = line.substr(0, 100).find_first_of("=:[(");
  const bool labelled = end != std::string_view::npos && (line[end] == '=' || line[end] == ':') &&
                        !holds_numbers(line.substr(0, end));
  return labelled ? line.substr(end + 1) : line;
}

// Word processors and web pages have their own minus sign and space, and East Asian keyboards their own
// full-width ASCII, U+FF01 to U+FF3F.
void plain_characters(std::string& text) {
  size_t kept = 0;
  for (size_t i = text.starts_with("\xef\xbb\xbf") ? 3 : 0; i < text.size(); ++i) {
    const std::string_view rest = std::string_view(text).substr(i);
    char c = text[i];
    if (rest.starts_with("\xe2\x88\x92")) {
      c = '-';
      i += 2;
    } else if (rest.starts_with("\xef\xbc") && rest.size() > 2) {
      c = static_cast<char>(' ' + (rest[2] & 0x3f));
      i += 2;
    } else if (rest.starts_with("\xc2\xa0")) {
      c = ' ';
      ++i;
    }
    text[kept++] = c;
  }
  text.resize(kept);
}

}  // namespace

Numbers::Numbers(std::string name, std::optional<Format> stored, const Options& options)
    : name_(std::move(name)),
      stored_(stored.value_or(options.format.value_or(options.untyped))),
      format_(options.format.value_or(stored_)),
      finite_(options.finite),
      takes_booleans_(options.booleans),
      guessed_(!stored && !options.format && !options.untyped_is_named) {}

bool Numbers::add(std::string_view text) {
  if (takes_booleans_ && is_boolean(text)) {
    values_.push_back(lowercase(text) == "true" ? 1 : 0);
    ++booleans_;
    return true;
  }
  const auto parsed = parse_number(text, stored_);
  if (!parsed) return false;
  // Rounding to these is so coarse that a code would pass for a value. A print may have few digits.
  if (stored_.bits() < 8 || stored_ == e8m0) {
    const double given = parse_number(text, f64).value_or(*parsed).value;
    const double slack = given == rint(given) && given < 256 ? 0 : magnitude(parsed->value) / 16;
    if (is_nan(given) ? !stored_.has_nan() : !(magnitude(given - parsed->value) <= slack))
      throw InputError("{}: {} is no value of {}; text holds values, and not their codes", name_,
                       in_quotes(text), name_of(stored_));
  }
  const double value = round_to(format_, parsed->value).value;
  const bool changed = parsed->changed || (value != parsed->value && !is_nan(parsed->value));
  changed_ += static_cast<u64>(changed);
  lossy_ = lossy_ || (changed && !is_print_of(text, value));
  overflowed_ += static_cast<u64>(changed && !is_finite(value));
  values_.push_back(value);
  return true;
}

void Numbers::check_last(size_t line, std::string_view text) const {
  if (finite_ && !is_finite(values_.back())) {
    refuse(line, "{} is not finite{}", in_quotes(text), overflowed_ > 0 ? " in " + name_of(format_) : "");
  }
}

Loaded Numbers::finish(std::optional<std::vector<u64>> shape, std::vector<std::string> notes) {
  if (booleans_ > 0 && booleans_ < size()) throw InputError("{} has both numbers and true or false", name_);
  return {.array = Array::of(format_, values_),
          .shape = std::move(shape).value_or(std::vector<u64>{size()}),
          .changed = changed_,
          .overflowed = overflowed_,
          .notes = std::move(notes),
          .text = true,
          .guessed = guessed_,
          .lossy = lossy_,
          .whole = booleans_ > 0,
          .boolean = booleans_ > 0};
}

void Numbers::refuse_word(size_t line, std::string_view word, std::string_view advice) const {
  if (word == "..." || word == "\xe2\x80\xa6") {
    refuse(
        line,
        "'...' stands for values that were not printed; save the array with numpy.save, or print it whole");
  }
  refuse(line, "{} is not a number{}", in_quotes(word), advice);
}

bool is_boolean(std::string_view word) { return lowercase(word) == "true" || lowercase(word) == "false"; }

bool holds_numbers(std::string_view text) {
  for (std::string_view word; !text.empty(); text.remove_prefix(std::min(text.size(), word.size() + 1))) {
    word = first_word(text);
    // Past any sign, and any currency symbol or dash outside ASCII.
    const std::string_view digits(std::ranges::find_if(word,
                                                       [](char c) {
                                                         return static_cast<unsigned char>(c) < 128 &&
                                                                std::string_view("+-.$<>~=#").find(c) ==
                                                                    std::string_view::npos;
                                                       }),
                                  word.end());
    if (digits.empty() ? word == "..." : std::isdigit(static_cast<unsigned char>(digits[0])) != 0)
      return true;
    if (is_number(word) || is_missing_mark(word)) return true;
  }
  return false;
}

namespace {

Loaded read_plain(std::string_view text, const std::string& name, const Argument& argument,
                  const Options& options) {
  if (argument.stored && argument.stored->packed)
    throw InputError("{}: text holds values, which are not packed; write @{}", name,
                     name_of(argument.stored->format));
  Numbers numbers(name, argument.stored ? std::optional(argument.stored->format) : std::nullopt, options);
  auto [lines, banner, caption, notes] =
      lines_of(text, argument.pasted ? 0 : options.skip_lines.value_or(0), numbers);
  if (!argument.pasted)
    lines.resize(lines.size() - std::min<u64>(lines.size(), options.skip_footer.value_or(0)));
  if (banner) return read_market(*banner, lines, numbers, argument, options);
  if (extension_of(argument.path) == ".mtx")
    numbers.refuse(
        1,
        "a Matrix Market file starts with a banner, such as '%%MatrixMarket matrix coordinate real general'");
  const auto data = std::ranges::find_if(lines, [](const Line& line) {
    return opens_brackets(without_label(line.text)) || holds_numbers(line.text);
  });
  if (data == lines.end()) {
    throw InputError("{}: it holds no numbers{}; an empty array is written []", name,
                     options.skip_lines || options.skip_footer ? " in the lines that are not skipped" : "");
  }
  const bool bracketed = opens_brackets(without_label(data->text));
  if (bracketed && argument.member)
    throw InputError("{}: it is one bracketed array, so it has no column {}", name,
                     in_quotes(*argument.member));
  if (bracketed && options.decimal_comma)
    throw InputError("{}: inside brackets a comma parts two numbers, so --decimal-comma cannot apply", name);
  if (bracketed) data->text = without_label(data->text);
  Loaded loaded = bracketed ? read_brackets({data, lines.end()}, numbers)
                            : read_table(lines, caption, numbers, argument, options);
  loaded.notes.insert(loaded.notes.end(), notes.begin(), notes.end());
  return loaded;
}

}  // namespace

Loaded read_text(std::string text, const std::string& name, const Argument& argument,
                 const Options& options) {
  if (text.find('\0') != std::string::npos) {
    throw InputError(
        "{}: it is not plain text: it holds zero bytes. If it is UTF-16, save it as UTF-8; if it is raw "
        "binary, name its type, as in data.bin@f32",
        name);
  }
  plain_characters(text);
  Loaded loaded = read_plain(text, name, argument, options);
  const auto hides_errors = [&] { return options.under_test && loaded.guessed && loaded.lossy; };
  if (hides_errors() && options.untyped != f64) {
    Options wide = options;
    wide.untyped = f64;
    loaded = read_plain(text, name, argument, wide);
    loaded.notes.push_back(
        fmt::format("read as f64, since no {0} prints as these digits; to round them to {0}, add @{0}",
                    name_of(options.untyped)));
  }
  if (hides_errors()) {
    throw InputError(
        "{}: it has more digits or range than f64, and rounding it could hide its errors; to round it all "
        "the "
        "same, add its format, as in @f64",
        name);
  }
  return loaded;
}

}  // namespace ulplab::read
