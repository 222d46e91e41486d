#include "cli/archives.hpp"
#include "cli/array_experiment.hpp"

namespace ulplab::cli {
namespace {

class CompareCommand final : public ArrayExperiment {
 public:
  CompareCommand()
      : ArrayExperiment({"compare", "Measure an array against a reference array, and audit a tolerance",
                         "  ulplab compare gpu.npy cpu.npy\n"
                         "  ulplab compare '[21.625]@bf16' '[21.6865]@f32' --atol 0.06 --rtol 0\n"
                         "  ulplab compare model.safetensors reference.safetensors --max-ulp 4"}) {}

  std::vector<Option> array_options() override {
    return {{"got", "ARRAY", "The result: an array, or a whole .npz or .safetensors file", &got_},
            {"want", "ARRAY", "The reference, which may be in a wider format", &want_},
            {"--shape", "LIST", "The shape of raw bytes, such as 64,4096", &shape_},
            tolerance_.relative(),
            tolerance_.absolute()};
  }

  [[nodiscard]] std::vector<std::string> arguments() const override { return given({got_, want_}); }
  [[nodiscard]] std::span<const NamedFormat> accepted_formats() const override { return all_formats; }
  [[nodiscard]] bool host_only() const override { return true; }

  [[nodiscard]] Record run_with(read::Options reading, const Settings& settings) const override {
    if (!got_ || !want_) throw InputError("compare needs two arrays: GOT and WANT");
    reading.untyped_is_named = reading.format.has_value();
    reading.untyped = std::exchange(reading.format, std::nullopt).value_or(f32);
    reading.under_test = true;
    return ComparedFiles(*got_, *want_, reading,
                         {shape_ ? std::optional(parse_shape(*shape_)) : std::nullopt, tolerance_.parsed()})
        .run(settings);
  }

 private:
  ToleranceOptions tolerance_;
  std::optional<std::string> got_, want_, shape_;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace ulplab::cli
