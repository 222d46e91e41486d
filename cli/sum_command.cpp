#include "cli/array_experiment.hpp"
#include "cli/data_options.hpp"
#include "experiments/sum/sum.hpp"
#include "lab/names.hpp"

namespace ulplab::cli {
namespace {

class SumCommand final : public ArrayExperiment {
 public:
  SumCommand()
      : ArrayExperiment({"sum",
                         "Measure sums, means, dot products, variances and scans against their exact values",
                         "  ulplab sum '[1e8, 1, -1e8]'\n"
                         "  ulplab sum model.safetensors:conv1.weight --format bf16 --accumulate f32\n"
                         "  ulplab sum data.csv:price --algo tree,kahan --shuffle 100\n"
                         "  ulplab sum --op dot x.npy y.npy\n"
                         "  ulplab sum --gen uniform --n 2^10:2^24\n"
                         "  ulplab sum --cond 1e2:1e12 --n 1e5"}) {}

  std::vector<Option> array_options() override {
    // Two options, because CLI11 would take "[1, 2]" apart for a list.
    return {
        {"array", "ARRAY", "A path, path:name, -, or pasted numbers; @FORMAT says how it is stored", &first_},
        {"second", "ARRAY", "The other array of a dot product", &second_},
        {"--op", "OP", "sum (the default), mean, dot, variance or scan", &operation_},
        {"--algo", "NAMES", "The algorithms, such as tree,kahan,exact (default: all)",
         Items{&options_.algorithms}},
        {"--accumulate", "FORMAT", "A wider format for the partial results", &accumulate_},
        {"--repeat", "N", "Run each algorithm N times and count the distinct results", &options_.repeat},
        {"--shuffle", "N", "The same over N permutations of the input", &options_.shuffle},
        {"--gen", "NAMES", "uniform, normal, log-uniform, ones, harmonic, alternating, one-large",
         Items{&options_.generators}},
        {"--n", "LIST", "Sizes to generate, such as 1000,1e6 or 2^10:2^24 (default 2^20)", &sizes_},
        {"--cond", "LIST", "Generate data of these condition numbers, such as 1e4 or 1e2:1e12",
         &conditions_}};
  }

  [[nodiscard]] std::vector<std::string> arguments() const override { return given({first_, second_}); }

  [[nodiscard]] Record run_with(read::Options reading, const Settings& settings) const override {
    sum::Options options = options_;
    options.arrays = unread(arguments());
    options.operation = operation_.value_or("sum");

    if (accumulate_) options.accumulate = format_named(*accumulate_, formats);

    options.conditions = parse_conditions(conditions_);
    options.sizes = parse_sizes(sizes_, 10);
    sum::check(options, settings);
    for (Input& input : options.arrays) input = load_input(input.name, reading);
    return sum::run(options, settings);
  }

 private:
  sum::Options options_;
  std::vector<std::string> sizes_, conditions_;
  std::optional<std::string> first_, second_, operation_, accumulate_;
};

}  // namespace

std::unique_ptr<Command> sum_command() { return std::make_unique<SumCommand>(); }

}  // namespace ulplab::cli
