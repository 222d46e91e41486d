#include "cli/array_experiment.hpp"
#include "cli/data_options.hpp"
#include "cli/products.hpp"

namespace ulplab::cli {
namespace {

class MatmulCommand final : public ArrayExperiment {
 public:
  MatmulCommand()
      : ArrayExperiment(
            {"matmul", "Measure matrix products and tensor cores against the exact product",
             "  ulplab matmul a.npy a.npy --transpose-b --save products\n"
             "  ulplab matmul '[0.83899, 0.54414, 331420]' '[2274500, -4116000, 1]' --mode fma,h100-tf32\n"
             "  ulplab matmul --gen uniform --m 64 --n 64 --k 16:4096:4\n"
             "  ulplab matmul --probe"}) {}

  std::vector<Option> array_options() override {
    return {
        {"a", "ARRAY", "A, m by k: an array file, or pasted rows", &a_},
        {"b", "ARRAY", "B, k by n", &b_},
        {"--c", "ARRAY", "The starting accumulator: m by n, one row, or one number", &c_},
        {"--transpose-a", "", "A is stored as k by m", &options_.transpose_a},
        {"--transpose-b", "", "B is stored as n by k, as a layer's weights are", &options_.transpose_b},
        {"--mode", "NAMES",
         "fma, split-k; cublas- f64, f32, tf32, f16, f16-acc16, bf16, e4m3, e4m3-fast; and h100-, mma- or "
         "wgmma- tf32, f16, bf16, e4m3, e5m2. Only if named: v100-, a100-, ada- and b200-, and h100-mma-e4m3",
         Items{&options_.modes}},
        {"--gen", "NAMES", "uniform, normal, log-uniform, ones", Items{&options_.generators}},
        {"--m", "LIST", "Rows of A to generate, such as 64,128 or 16:1024, which doubles (default 256)", &m_},
        {"--n", "LIST", "Columns of B (default 256)", &n_},
        {"--k", "LIST", "The inner dimension (default 256); it also gives raw bytes a shape", &k_},
        {"--save", "DIR", "Write each mode's result as DIR/MODE.npy", &save_},
        {"--probe", "", "Find out by experiment what this GPU's matrix instructions do", &options_.probe}};
  }

  [[nodiscard]] std::vector<std::string> arguments() const override { return given({a_, b_, c_}); }

  [[nodiscard]] Record run_with(read::Options reading, const Settings& settings) const override {
    matmul::Options options = options_;
    options.arrays = unread(given({a_, b_}));
    if (c_) options.start = unread({*c_})[0];
    options.m = parse_sizes(m_, 2, "--m");
    options.n = parse_sizes(n_, 2);
    options.k = parse_sizes(k_, 2, "--k");
    matmul::check(options, settings);
    if (save_) save_products(options, *save_, input_files());
    reading.whole_table = true;
    reading.check_shape = [](const Extents& shape) { matmul::check_sizes({shape[0], 1, shape[1]}); };
    options.arrays = load_together(given({a_, b_}), reading);
    const bool wide = settings.format == f64 || std::ranges::any_of(options.arrays, [](const Input& input) {
                        return input.tensor.format == f64;
                      });
    reading.format = wide ? f64 : f32;
    if (c_) options.start = load_input(*c_, reading);
    return matmul::run(options, settings);
  }

 private:
  matmul::Options options_;
  std::vector<std::string> m_, n_, k_;
  std::optional<std::string> a_, b_, c_, save_;
};

}  // namespace

std::unique_ptr<Command> matmul_command() { return std::make_unique<MatmulCommand>(); }

}  // namespace ulplab::cli
