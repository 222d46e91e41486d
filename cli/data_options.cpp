#include "cli/data_options.hpp"

#include <cmath>

#include "experiments/settings.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/number_text.hpp"

namespace ulplab::cli {
namespace {

double parse_condition(std::string_view text) {
  const auto parsed = parse_number(text, f64);
  return parsed ? parsed->value : static_cast<double>(parse_count("--cond", text));
}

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
    if (parts.size() > 3 || (parts.size() > 1 && !(low > 0 && low <= high && factor >= 1.01))) {
      throw InputError("{} {} is not a range LO:HI[:FACTOR] with 0 < LO <= HI and a factor of at least 1.01",
                       option, in_quotes(item));
    }
    for (int k = 0; low * std::pow(factor, k) < high * (1 - 0x1p-40); ++k) add(low * std::pow(factor, k));
    add(high);
  }
  return values;
}

}  // namespace

std::vector<Option> ReadingOptions::after(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{"--skip-lines", "N", "Pass over the first N lines of a text file", &skip_lines_},
       {"--skip-footer", "N", "Pass over its last N rows", &skip_footer_},
       {"--skip-empty", "", "Leave out the empty cells of a text file", &flags_.skip_empty},
       {"--delimiter", "NAME", "What parts its cells: comma, semicolon, bar, tab or space", &delimiter_},
       {"--decimal-comma", "", "In a text file, 1,5 is one and a half", &flags_.decimal_comma}});
  return options;
}

read::Options ReadingOptions::parsed() const {
  read::Options options = flags_;
  if (skip_lines_) options.skip_lines = parse_count("--skip-lines", *skip_lines_);
  if (skip_footer_) options.skip_footer = parse_count("--skip-footer", *skip_footer_);
  const std::array<std::string, 5> delimiters{"comma", "semicolon", "bar", "tab", "space"};
  if (delimiter_) options.delimiter = ",;|\t "[choose("delimiter", *delimiter_, delimiters)];
  return options;
}

read::Options ReadingOptions::in_command(const std::vector<std::string>& words) {
  ReadingOptions found;
  for (const Option& option : found.after({})) {
    for (size_t i = 0; i < words.size(); ++i) {
      const auto parts = split(words[i], '=');
      if (parts[0] != option.name) continue;
      if (bool* const* flag = std::get_if<bool*>(&option.target)) {
        **flag = true;
      } else if (parts.size() > 1 || i + 1 < words.size()) {
        *std::get<std::optional<std::string>*>(option.target) = parts.size() > 1 ? parts[1] : words[i + 1];
      }
    }
  }
  return found.parsed();
}

std::vector<std::string> given(std::initializer_list<std::optional<std::string>> arguments) {
  std::vector<std::string> present;
  for (const auto& argument : arguments) {
    if (argument) present.push_back(*argument);
  }
  return present;
}

std::vector<std::string> paths_of(std::vector<std::string> arguments) {
  for (std::string& text : arguments) text = read::Argument(text).path;
  return arguments;
}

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

std::vector<double> parse_conditions(const std::vector<std::string>& lists) {
  return parse_series("--cond", lists, parse_condition, 10);
}

}  // namespace ulplab::cli
