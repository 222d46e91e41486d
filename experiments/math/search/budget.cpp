#include "experiments/math/search/budget.hpp"

#include <bit>

#include "lab/failure.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab::math {
namespace {

// A bare number is a time up to the first, and a count from the second on. Between them it could be either.
constexpr double longest_bare_time = 3600;
constexpr double least_bare_count = 1e6;

// A search's first round alone takes hundreds of inputs.
constexpr u64 least_count = 1 << 12;
constexpr u64 most_count = 1ULL << 56;
constexpr double longest_time = 366 * 24 * 3600;

}  // namespace

std::string Budget::text() const {
  if (inputs == 0) return fmt::format("{}s", seconds);
  return std::has_single_bit(inputs) ? fmt::format("2^{}", std::countr_zero(inputs)) : std::to_string(inputs);
}

Budget parse_budget(std::string_view text) {
  const size_t unit = text.empty() ? std::string_view::npos : std::string_view("smh").find(text.back());
  const bool is_bare = unit == std::string_view::npos;
  const std::optional<ParsedNumber> number =
      parse_number(is_bare ? text : text.substr(0, text.size() - 1), f64);
  if (text.starts_with("2^") || (is_bare && number && number->value >= least_bare_count)) {
    const u64 inputs = parse_count("a search", text);
    if (inputs < least_count || inputs > most_count)
      throw InputError("a count for `search` must be from 2^12 to 2^56");
    return {inputs};
  }
  if (!number || !(number->value >= 0))
    throw InputError("`search` takes a time, such as 30 or 10m, or a count, such as 2^36, and not {}",
                     in_quotes(text));
  if (is_bare && number->value > longest_bare_time)
    throw InputError("`search` of {0} could be a time or a count; write {0}s, or a count such as 2^{1}", text,
                     exponent_field(number->value) + 1);
  const double seconds = number->value * (is_bare ? 1 : std::array{1, 60, 3600}.at(unit));
  if (seconds > longest_time) throw InputError("`search` can last a year at most");
  return {0, seconds + 0.0};
}

}  // namespace ulplab::math
