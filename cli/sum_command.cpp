#include "cli/data_options.hpp"
#include "cli/experiment.hpp"
#include "cli/sum_view.hpp"
#include "experiments/sum/sum.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab::cli {
namespace {

class SumCommand final : public Experiment {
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

  std::vector<Option> own_options() override {
    // Two options, because CLI11 would take "[1, 2]" apart for a list.
    return reading_.after(
        {{"array", "ARRAY", "A path, path:name, -, or pasted numbers; @FORMAT says how it is stored",
          &first_},
         {"second", "ARRAY", "The other array of a dot product", &second_},
         {"--op", "OP", "sum (the default), mean, dot, variance or scan", &operation_},
         {"--algo", "NAMES", "The algorithms, such as tree,kahan,exact (default: all)", &algorithms_},
         {"--accumulate", "FORMAT", "A wider format for the partial results", &accumulate_},
         {"--repeat", "N", "Run each algorithm N times and count the distinct results", &repeat_},
         {"--shuffle", "N", "The same over N permutations of the input", &shuffle_},
         {"--gen", "NAMES", "uniform, normal, log-uniform, ones, harmonic, alternating, one-large",
          &generators_},
         {"--n", "LIST", "Sizes to generate, such as 1000,1e6 or 2^10:2^24 (default 2^20)", &sizes_},
         {"--cond", "LIST", "Generate data of these condition numbers, such as 1e4 or 1e2:1e12",
          &conditions_}});
  }

  [[nodiscard]] std::vector<std::string> input_files() const override {
    return paths_of(given({first_, second_}));
  }

  [[nodiscard]] Record run(const Settings& settings) const override {
    sum::Options options;
    options.arrays = given({first_, second_});
    options.operation = operation_.value_or("sum");
    options.algorithms = items_of(algorithms_);
    options.generators = items_of(generators_);
    if (accumulate_) options.accumulate = format_named(*accumulate_);
    options.repeat = parse_count("--repeat", repeat_.value_or("1"));
    options.shuffle = parse_count("--shuffle", shuffle_.value_or("0"));
    options.reading = reading_.parsed();
    options.conditions = parse_conditions(conditions_);
    options.sizes = parse_sizes(sizes_, 10);
    return sum::run(options, settings);
  }

  [[nodiscard]] std::string view(const Json& record) const override { return sum_view(record); }

 private:
  ReadingOptions reading_;
  std::vector<std::string> algorithms_, generators_, sizes_, conditions_;
  std::optional<std::string> first_, second_, operation_, accumulate_, repeat_, shuffle_;
};

}  // namespace

std::unique_ptr<Command> sum_command() { return std::make_unique<SumCommand>(); }

}  // namespace ulplab::cli
