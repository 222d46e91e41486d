#include "lab/number_text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cfenv>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>

#include <fmt/format.h>

#include "lab/failure.hpp"
#include "lab/text.hpp"

namespace ulplab {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "text is read through 64 significand bits");

std::optional<long double> read(const std::string& spelling, int direction) {
  if (spelling.empty() || std::isspace(static_cast<unsigned char>(spelling.front())) != 0)
    return std::nullopt;
  char* end = nullptr;
  const int before = std::fegetround();
  std::fesetround(direction);
  const long double value = std::strtold(spelling.c_str(), &end);
  std::fesetround(before);
  if (end != spelling.c_str() + spelling.size()) return std::nullopt;
  return value;
}

// Without the sign, the point and leading zeros.
std::string significant_digits(std::string_view mantissa) {
  std::string digits(mantissa.substr(std::min(mantissa.size(), mantissa.find_first_of("123456789"))));
  std::erase(digits, '.');
  return digits;
}

}  // namespace

std::string c_spelling(std::string_view text) {
  std::string spelling(text);
  if (spelling.find_first_of("xX") == std::string::npos) {
    std::ranges::replace_if(spelling, [](char c) { return c == 'd' || c == 'D'; }, 'e');
  }
  return spelling;
}

bool is_number(std::string_view text) { return read(c_spelling(text), FE_TONEAREST).has_value(); }

// The C library reads the text rounded down and rounded up. If they differ, the one nearer to zero with a
// sticky bit is the text rounded to odd.
std::optional<ParsedNumber> parse_number(std::string_view text, Format format, Rule rule) {
  const std::string spelling = c_spelling(text);
  const auto below = read(spelling, FE_DOWNWARD);
  const auto above = read(spelling, FE_UPWARD);
  if (!below || !above) return std::nullopt;
  if (std::isnan(*below)) return ParsedNumber{quiet_nan(), false};

  const bool exact = *below == *above;
  const bool negative = spelling.front() == '-';
  const long double size = std::abs(negative ? *above : *below);
  double value = 0;
  if (exact && (size == 0 || std::isinf(size))) {
    value = round_to(format, with_sign(negative, static_cast<double>(size)), rule).value;
  } else if (size == 0) {
    value = round_to(format, unrounded(0.0, negative ? -1 : 1), rule).value;
  } else {
    int exponent = 0;
    const long double scaled = std::ldexp(std::frexp(size, &exponent), 64);
    const auto whole = static_cast<u64>(scaled);
    const bool sticky = !exact || static_cast<long double>(whole) != scaled;
    value = round_to(format, Unrounded{negative, exponent - 1, whole | static_cast<u64>(sticky)}, rule).value;
  }
  return ParsedNumber{value, !exact || static_cast<long double>(value) != *below};
}

bool is_print_of(std::string_view text, double value) {
  const std::string spelling = lowercase(c_spelling(text));
  if (!is_finite(value)) return spelling.find('n') != std::string::npos;
  const long double written = read(spelling, FE_TONEAREST).value_or(0);
  if (spelling.find('x') != std::string::npos || value == 0)
    return written == value && read(spelling, FE_UPWARD) == read(spelling, FE_DOWNWARD);
  const std::string_view mantissa = std::string_view(spelling).substr(0, spelling.find('e'));
  std::string digits = significant_digits(mantissa);
  // A program may pad with zeros: past the 17 digits of a double, and as NumPy does in 123456790.0.
  if (digits.size() > 17 || mantissa.ends_with('.') || mantissa.ends_with(".0"))
    digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.empty()) return false;
  if (digits.size() > 17) {
    const std::string own = fmt::format("{:.{}e}", value, digits.size() - 1);
    return digits == significant_digits(own.substr(0, own.find('e')));
  }
  // `written` is good to a 200th of this unit, so 0.99 keeps a whole one out.
  const long double unit = std::abs(written) / std::stold(digits);
  return std::abs(written - value) < 0.99L * unit;
}

u64 parse_count(std::string_view what, std::string_view text) {
  const auto parts = split(text, '^');
  const auto base = read(std::string(parts.front()), FE_TONEAREST);
  const auto power = parts.size() == 2 ? read(std::string(parts.back()), FE_TONEAREST) : 1;
  const long double count = base && power && parts.size() <= 2 ? std::pow(*base, *power) : -1;
  if (!(count >= 0 && count < 0x1p64L) || count != std::floor(count)) {
    throw InputError("{} needs a whole number below 2^64 and not negative, such as 1000, 1e6 or 2^20, not {}",
                     what, in_quotes(text));
  }
  return static_cast<u64>(count);
}

// Later versions of fmt spell a zero 0x0p-1022.
double to_digits(double value, int digits) {
  const std::string text = fmt::format("{:.{}g}", value, digits);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

std::string hex_text(double value) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%a", value);
  return is_nan(value) ? "nan" : text.data();
}

std::string decimal_text(double value, Format format) {
  if (is_nan(value)) return "nan";
  // Whole numbers are shown whole: 16777220 says more than 1.677722e+07.
  if (magnitude(value) < 1e15 && value == std::floor(value)) return fmt::format("{:.0f}", value);
  for (int digits = 1; digits < 17; ++digits) {
    std::string text = fmt::format("{:.{}g}", value, digits);
    const auto parsed = parse_number(text, format);
    if (parsed && parsed->value == value) return text;
  }
  return fmt::format("{:.17g}", value);
}

}  // namespace ulplab
