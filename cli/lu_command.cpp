#include "cli/data_options.hpp"
#include "cli/experiment.hpp"
#include "cli/lu_view.hpp"
#include "experiments/lu/lu.hpp"
#include "lab/number_text.hpp"

namespace ulplab::cli {
namespace {

class LuCommand final : public Experiment {
 public:
  [[nodiscard]] Help help() const override {
    return {"lu", "Measure Gaussian elimination, with each pivoting strategy, against the true solution",
            "  ulplab lu '[[1e-8, 1], [1, 1]]' --rhs '[1, 2]' --trace --pivot none,partial\n"
            "  ulplab lu matrix.mtx --format f64\n"
            "  ulplab lu a.npy --rhs b.npy --refine 3\n"
            "  ulplab lu --gen wilkinson --n 60 --format f64  # exits 1\n"
            "  ulplab lu --gen random --n 16:512 --trials 10\n"
            "  ulplab lu --cond 1:1e10:100"};
  }

  std::vector<Option> own_options() override {
    return reading_.after(
        {{"matrix", "ARRAY", "A square matrix: a Matrix Market file, another array file, or pasted rows",
          &options_.matrix},
         {"--rhs", "ARRAY", "b (default: A times ones, rounded once)", &options_.rhs},
         {"--pivot", "NAMES", "none, partial, rook, complete, tournament, butterfly, cusolver (default: all)",
          &strategies_},
         {"--refine", "N", "N steps of refinement, with residuals in twice the precision", &refine_},
         {"--trace", "", "Print each step of a system of order 12 or less", &options_.trace},
         {"--gen", "NAMES",
          "random, conditioned, hilbert, dominant, zero-pivot, tiny-pivot, wilkinson, foster", &generators_},
         {"--n", "LIST", "Orders to generate, such as 50,200 or 16:1024, which doubles (default 100)",
          &sizes_},
         {"--cond", "LIST", "Generate matrices of these condition numbers, such as 1e4 or 1e2:1e12",
          &conditions_},
         {"--trials", "N", "Generate N of each random matrix", &trials_}});
  }

  [[nodiscard]] std::span<const NamedFormat> accepted_formats() const override { return formats.first(2); }

  [[nodiscard]] std::vector<std::string> input_files() const override {
    return paths_of(given({options_.matrix, options_.rhs}));
  }

  [[nodiscard]] Record run(const Settings& settings) const override {
    lu::Options options = options_;
    options.reading = reading_.parsed();
    options.strategies = items_of(strategies_);
    options.generators = items_of(generators_);
    options.sizes = parse_sizes(sizes_, 2);
    options.conditions = parse_conditions(conditions_);
    options.trials = parse_count("--trials", trials_.value_or("1"));
    options.refine = parse_count("--refine", refine_.value_or("0"));
    return lu::run(options, settings);
  }

  [[nodiscard]] std::string view(const Json& record) const override { return lu_view(record); }

 private:
  lu::Options options_;
  ReadingOptions reading_;
  std::vector<std::string> strategies_, generators_, sizes_, conditions_;
  std::optional<std::string> refine_, trials_;
};

}  // namespace

std::unique_ptr<Command> lu_command() { return std::make_unique<LuCommand>(); }

}  // namespace ulplab::cli
