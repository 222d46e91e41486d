#include "experiments/math/range.hpp"

#include <numbers>

#include "lab/failure.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab::math {
namespace {

double parse_argument(std::string_view option, std::string_view text, Format format) {
  text = trimmed(text);
  if (text == "pi" || text == "-pi")
    return with_sign(text[0] == '-', round_to(format, std::numbers::pi).value);
  const auto parsed = parse_number(text, format);
  if (!parsed)
    throw InputError("{}: {} is not a number, such as 1.5, -2e-3, 0x1p-10, pi or inf", worded(option),
                     in_quotes(text));
  return parsed->value;
}

}  // namespace

std::vector<Span> parse_range(std::string_view text, Format format, int arguments) {
  std::vector<Span> spans;
  for (const std::string_view part : split(text, ',')) {
    const auto ends = split(part, ':');
    if (ends.size() != 2) throw InputError("`range` needs LO:HI, such as -1:1, not {}", in_quotes(text));
    const Span span{parse_argument("`range`", ends[0], format), parse_argument("`range`", ends[1], format)};
    if (is_nan(span.low) || is_nan(span.high))
      throw InputError("`range` {} has NaN as an end", in_quotes(part));
    if (span.low > span.high || (!is_negative(span.low) && is_negative(span.high)))
      throw InputError("`range` {} is empty: its low end is above its high end", in_quotes(part));
    spans.push_back(span);
  }
  if (spans.size() > static_cast<size_t>(arguments))
    throw InputError("`range` gives {} ranges for a function of {}", spans.size(),
                     counted(arguments, "argument"));
  spans.resize(arguments, spans[0]);
  return spans;
}

Point parse_point(std::string_view text, Format format, int arguments) {
  const auto parts = split(text, ',');
  if (parts.size() != static_cast<size_t>(arguments))
    throw InputError("`at` gives {} for a function of {}", counted(parts.size(), "value"),
                     counted(arguments, "argument"));
  const auto code = [&](std::string_view part) {
    return encode(format, parse_argument("`at`", part, format));
  };
  return {code(parts[0]), arguments == 2 ? code(parts[1]) : 0};
}

}  // namespace ulplab::math
