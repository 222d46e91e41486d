#include <cmath>

#include "cli/command.hpp"
#include "cli/sum_view.hpp"
#include "experiments/sum/sum.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab::cli {
namespace {

double parse_size(std::string_view text) { return static_cast<double>(parse_count("--n", text)); }

double parse_condition(std::string_view text) {
  const auto parsed = parse_number(text, f64);
  return parsed ? parsed->value : static_cast<double>(parse_count("--cond", text));
}

// Each item is a value, or LO:HI[:FACTOR], which multiplies by the factor from LO and ends at HI.
std::vector<double> parse_series(const char* option, const std::vector<std::string>& lists,
                                 double (*parse)(std::string_view)) {
  std::vector<double> values;
  const auto add = [&](double value) {
    if (std::ranges::count(values, value) == 0) values.push_back(value);
    if (values.size() > sum::problem_limit)
      throw InputError("{} has more than the limit of {} values", option, sum::problem_limit);
  };
  for (const std::string& item : items_of(lists)) {
    const auto parts = split(item, ':');
    const double low = parse(parts[0]);
    const double high = parts.size() > 1 ? parse(parts[1]) : low;
    double factor = item.starts_with("2^") ? 2 : 10;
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

class SumCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"sum", "Measure sums, means, dot products, variances and scans against their exact values",
            "  ulplab sum '[1e8, 1, -1e8]'\n"
            "  ulplab sum model.safetensors:conv1.weight --format bf16 --accumulate f32\n"
            "  ulplab sum data.csv:price --algo tree,kahan --shuffle 100\n"
            "  ulplab sum --op dot x.npy y.npy\n"
            "  ulplab sum --gen uniform --n 2^10:2^24\n"
            "  ulplab sum --cond 1e2:1e12 --n 1e5"};
  }

  std::vector<Option> options() override {
    // Two options, because CLI11 would take "[1, 2]" apart for a list.
    return {
        {"array", "ARRAY", "A path, path:name, -, or pasted numbers; @FORMAT says how it is stored", &first_},
        {"second", "ARRAY", "The other array of a dot product", &second_},
        {"--op", "OP", "sum (the default), mean, dot, variance or scan", &operation_},
        {"--algo", "NAMES", "The algorithms, such as tree,kahan,exact (default: all)", &algorithms_},
        {"--accumulate", "FORMAT", "A wider format for the partial results", &accumulate_},
        {"--repeat", "N", "Run each algorithm N times and count the distinct results", &repeat_},
        {"--shuffle", "N", "The same over N permutations of the input", &shuffle_},
        {"--gen", "NAMES", "uniform, normal, log-uniform, ones, harmonic, alternating, one-large",
         &generators_},
        {"--n", "LIST", "Sizes to generate, such as 1000,1e6 or 2^10:2^24 (default 2^20)", &sizes_},
        {"--cond", "LIST", "Generate data of these condition numbers, such as 1e4 or 1e2:1e12", &conditions_},
        {"--skip-lines", "N", "Pass over the first N lines of a text file", &skip_lines_},
        {"--skip-footer", "N", "Pass over its last N rows", &skip_footer_},
        {"--skip-empty", "", "Leave out the empty cells of a text file", &options_.reading.skip_empty},
        {"--delimiter", "NAME", "What parts its cells: comma, semicolon, bar, tab or space", &delimiter_},
        {"--decimal-comma", "", "In a text file, 1,5 is one and a half", &options_.reading.decimal_comma}};
  }

  [[nodiscard]] std::vector<std::string> input_files() const override {
    std::vector<std::string> paths = arrays();
    for (std::string& text : paths) text = read::Argument(text).path;
    return paths;
  }

  [[nodiscard]] Record run(const Settings& settings) const override {
    sum::Options options = options_;
    options.arrays = arrays();
    options.operation = operation_.value_or("sum");
    options.algorithms = items_of(algorithms_);
    options.generators = items_of(generators_);
    if (accumulate_) options.accumulate = format_named(*accumulate_);
    options.repeat = parse_count("--repeat", repeat_.value_or("1"));
    options.shuffle = parse_count("--shuffle", shuffle_.value_or("0"));
    if (skip_lines_) options.reading.skip_lines = parse_count("--skip-lines", *skip_lines_);
    if (delimiter_)
      options.reading.delimiter = ",;|\t "[choose(
          "delimiter", *delimiter_, std::array<std::string, 5>{"comma", "semicolon", "bar", "tab", "space"})];
    if (skip_footer_) options.reading.skip_footer = parse_count("--skip-footer", *skip_footer_);
    options.conditions = parse_series("--cond", conditions_, parse_condition);
    for (const double size : parse_series("--n", sizes_, parse_size)) {
      const auto n = static_cast<u64>(std::min(std::round(size), 0x1p63));
      if (std::ranges::count(options.sizes, n) == 0) options.sizes.push_back(n);
    }
    return sum::run(options, settings);
  }

  [[nodiscard]] std::string view(const Json& record) const override { return sum_view(record); }

 private:
  [[nodiscard]] std::vector<std::string> arrays() const {
    std::vector<std::string> given;
    if (first_) given.push_back(*first_);
    if (second_) given.push_back(*second_);
    return given;
  }

  sum::Options options_;
  std::vector<std::string> algorithms_, generators_, sizes_, conditions_;
  std::optional<std::string> first_, second_, operation_, accumulate_, repeat_, shuffle_, skip_lines_,
      skip_footer_, delimiter_;
};

}  // namespace

std::unique_ptr<Command> sum_command() { return std::make_unique<SumCommand>(); }

}  // namespace ulplab::cli
