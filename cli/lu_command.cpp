#include "cli/array_experiment.hpp"
#include "cli/data_options.hpp"
#include "experiments/lu/lu.hpp"
#include "kernels/lu/strategies.hpp"

namespace ulplab::cli {
namespace {

class LuCommand final : public ArrayExperiment {
 public:
  LuCommand()
      : ArrayExperiment(
            {"lu", "Measure Gaussian elimination, with each pivoting strategy, against the true solution",
             "  ulplab lu '[[1e-8, 1], [1, 1]]' --rhs '[1, 2]' --trace --pivot none,partial\n"
             "  ulplab lu matrix.mtx --format f64\n"
             "  ulplab lu a.npy --rhs b.npy --refine 3\n"
             "  ulplab lu --gen wilkinson --n 60 --format f64  # exits 1\n"
             "  ulplab lu --gen random --n 16:512 --trials 10\n"
             "  ulplab lu --cond 1:1e10:100"}) {}

  std::vector<Option> array_options() override {
    return {
        {"matrix", "ARRAY", "A square matrix: a Matrix Market file, another array file, or pasted rows",
         &matrix_},
        {"--rhs", "ARRAY", "b (default: A times ones, rounded once)", &rhs_},
        {"--pivot", "NAMES", "none, partial, rook, complete, tournament, butterfly, cusolver (default: all)",
         Items{&options_.strategies}},
        {"--refine", "N", "N steps of refinement, with residuals in twice the precision", &options_.refine},
        {"--trace", "", "Print each step of a system of order 12 or less", &options_.trace},
        {"--gen", "NAMES",
         "random, conditioned, hilbert, dominant, zero-pivot, tiny-pivot, wilkinson, foster",
         Items{&options_.generators}},
        {"--n", "LIST", "Orders to generate, such as 50,200 or 16:1024, which doubles (default 100)",
         &sizes_},
        {"--cond", "LIST", "Generate matrices of these condition numbers, such as 1e4 or 1e2:1e12",
         &conditions_},
        {"--trials", "N", "Generate N of each random matrix", &options_.trials}};
  }

  [[nodiscard]] std::span<const NamedFormat> accepted_formats() const override { return formats.first(2); }

  [[nodiscard]] std::vector<std::string> arguments() const override { return given({matrix_, rhs_}); }

  [[nodiscard]] Record run_with(read::Options reading, const Settings& settings) const override {
    lu::Options options = options_;
    if (matrix_) options.matrix = unread({*matrix_})[0];
    options.sizes = parse_sizes(sizes_, 2);
    options.conditions = parse_conditions(conditions_);
    lu::check(options, settings);
    reading.finite = true;
    if (options.matrix) {
      read::Options square = reading;
      square.whole_table = true;
      square.check_shape = [&](const Extents& shape) {
        lu::check_order(lu::order_of(shape, *options.matrix), settings.format.value_or(f32));
      };
      options.matrix = load_input(options.matrix->name, square);
    }
    reading.format = (options.matrix ? options.matrix->tensor.format : settings.format) == f64 ? f64 : f32;
    reading.check_shape = [](const Extents& shape) {
      if (count_of(shape) > lu::order_limit)
        throw InputError("--rhs is {}, and should be one column", shape_text(shape));
    };
    if (rhs_) options.rhs = load_input(*rhs_, reading);
    return lu::run(options, settings);
  }

 private:
  lu::Options options_;
  std::vector<std::string> sizes_, conditions_;
  std::optional<std::string> matrix_, rhs_;
};

}  // namespace

std::unique_ptr<Command> lu_command() { return std::make_unique<LuCommand>(); }

}  // namespace ulplab::cli
