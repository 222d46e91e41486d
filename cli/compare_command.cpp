#include "cli/array_view.hpp"
#include "cli/data_options.hpp"
#include "cli/tolerance_options.hpp"
#include "experiments/compare/compare.hpp"

namespace ulplab::cli {
namespace {

class CompareCommand final : public Experiment {
 public:
  [[nodiscard]] Help help() const override {
    return {"compare", "Measure an array against a reference array, and audit a tolerance",
            "  ulplab compare gpu.npy cpu.npy\n"
            "  ulplab compare '[21.625]@bf16' '[21.6865]@f32' --atol 0.06 --rtol 0\n"
            "  ulplab compare model.safetensors reference.safetensors --max-ulp 4"};
  }

  std::vector<Option> own_options() override {
    return reading_.after(tolerance_.after(
        {{"got", "ARRAY", "The result: an array, or a whole .npz or .safetensors file", &got_},
         {"want", "ARRAY", "The reference, which may be in a wider format", &want_},
         {"--shape", "LIST", "The shape of raw bytes, such as 64,4096", &shape_}}));
  }

  [[nodiscard]] std::vector<std::string> input_files() const override {
    return paths_of(given({got_, want_}));
  }
  [[nodiscard]] bool host_only() const override { return true; }

  [[nodiscard]] Record run(const Settings& settings) const override {
    if (!got_ || !want_) throw InputError("compare needs two arrays: GOT and WANT");
    return compare::run({.got = *got_,
                         .want = *want_,
                         .shape = shape_ ? std::optional(parse_shape(*shape_)) : std::nullopt,
                         .tolerance = tolerance_.parsed(),
                         .reading = reading_.parsed()},
                        settings);
  }

  [[nodiscard]] std::string view(const Json& record) const override { return compare_view(record); }

 private:
  ReadingOptions reading_;
  ToleranceOptions tolerance_;
  std::optional<std::string> got_, want_, shape_;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace ulplab::cli
