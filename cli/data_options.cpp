#include "cli/data_options.hpp"

#include <cmath>
#include <sstream>

#include "experiments/settings.hpp"
#include "lab/failure.hpp"
#include "lab/number_text.hpp"

namespace ulplab::cli {
namespace {

std::vector<double> parse_series(const char* option, const std::vector<std::string>& lists,
                                 const std::function<double(std::string_view)>& parse, double usual_factor) {
  std::vector<double> values;
  const auto add = [&](double value) {
    if (std::ranges::count(values, value) == 0) values.push_back(value);
    if (values.size() > problem_limit)
      throw InputError("{} has more than the limit of {} values", option, problem_limit);
  };
  for (const std::string& item : items_of(lists)) {
    const auto parts = split(item, ':');
    const double low = parse(parts[0]);
    const double high = parts.size() > 1 ? parse(parts[1]) : low;
    double factor = item.starts_with("2^") ? 2 : usual_factor;
    if (parts.size() > 2) factor = parse_number(parts[2], f64).value_or(ParsedNumber{}).value;
    if (parts.size() > 3 || (parts.size() > 1 && !(low > 0 && low <= high && factor >= 1.01)))
      throw InputError("{} {} is not a range LO:HI[:FACTOR] with 0 < LO <= HI and a factor of at least 1.01",
                       option, in_quotes(item));
    for (int k = 0; low * std::pow(factor, k) < high * (1 - 0x1p-40); ++k) add(low * std::pow(factor, k));
    add(high);
  }
  return values;
}

}  // namespace

std::vector<u64> parse_sizes(const std::vector<std::string>& lists, double factor, const char* option) {
  const auto parse_size = [&](std::string_view text) {
    return static_cast<double>(parse_count(option, text));
  };
  std::vector<u64> sizes;
  for (const double size : parse_series(option, lists, parse_size, factor)) {
    const auto n = static_cast<u64>(std::min(std::round(size), 0x1p63));
    if (std::ranges::count(sizes, n) == 0) sizes.push_back(n);
  }
  return sizes;
}

std::vector<double> parse_conditions(const std::vector<std::string>& lists, const char* option) {
  const auto parse_condition = [&](std::string_view text) {
    const auto parsed = parse_number(text, f64);
    return parsed ? parsed->value : static_cast<double>(parse_count(option, text));
  };
  return parse_series(option, lists, parse_condition, 10);
}

void add_math_words(const MathWords& words, math::Options& options) {
  for (const std::string& list : words.flags) {
    std::istringstream stream(list);
    for (std::string flag; stream >> flag;) options.flags.push_back(flag);
  }
  for (const auto& [option, values] : {std::pair("-I", &words.includes), {"-D", &words.macros}}) {
    for (const std::string& value : *values) {
      if (value.empty()) throw InputError("{} is empty", option);
      options.preprocessor.push_back(option + value);
    }
  }
  if (words.arguments)
    options.arguments =
        1 + choose("number of arguments", *words.arguments, std::array<std::string, 2>{"1", "2"});
}

}  // namespace ulplab::cli
