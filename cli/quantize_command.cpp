#include "cli/array_experiment.hpp"
#include "cli/quantize_inputs.hpp"
#include "experiments/quantize/own_quantiser.hpp"

namespace ulplab::cli {
namespace {

class QuantizeCommand final : public ArrayExperiment {
 public:
  QuantizeCommand()
      : ArrayExperiment({"quantize", "Compare FP8, MX and NVFP4 on your tensor, or check your own quantiser",
                         "  ulplab quantize model.safetensors\n"
                         "  ulplab quantize w.npy --to mxfp4,nvfp4 --activations a.npy\n"
                         "  ulplab quantize w.npy --to mxfp8 --got codes.npy --got-scales scales.npy"}) {}

  std::vector<Option> array_options() override {
    return {
        {"array", "ARRAY", "A tensor, or a whole .npz or .safetensors file", &array_},
        {"--to", "NAMES", listed(names_of(quantize::schemes)) + " (default all)", Items{&options_.schemes}},
        {"--rule", "NAMES",
         "How a scale is chosen: amax or rceil for FP8; floor, rceil, ceil or even for MX; amax or torchao "
         "for NVFP4",
         Items{&options_.rules}},
        {"--transpose", "", "Blocks run down the columns, as for weights that are stored k by n",
         &options_.transpose},
        {"--shape", "LIST", "The shape of raw bytes, such as 64,4096", &shape_},
        {"--activations", "ARRAY", "Also give the error of their product with its transpose", &activations_},
        {"--got", "ARRAY", "Your own codes, packed or not, to be checked", &codes_},
        {"--got-scales", "ARRAY", "Their scales", &scales_},
        {"--got-global-scale", "X", "NVFP4's scale of the whole tensor", &global_scale_},
        {"--allow", "NAMES", "Departures that are meant: " + listed(quantize::departure_kinds()),
         Items{&options_.allowed}}};
  }

  [[nodiscard]] std::vector<std::string> arguments() const override {
    return given({array_, activations_, codes_, scales_, global_scale_});
  }
  [[nodiscard]] bool host_only() const override { return codes_.has_value(); }

  [[nodiscard]] Record run_with(read::Options reading, const Settings& settings) const override {
    quantize::Options options = options_;
    if (shape_) options.shape = parse_shape(*shape_);
    const std::array others{std::pair(&activations_, &options.activations),
                            std::pair(&codes_, &options.codes), std::pair(&scales_, &options.scales),
                            std::pair(&global_scale_, &options.global_scale)};
    // The options are checked before anything is read.
    if (array_) options.array = Input{};
    for (const auto& [text, input] : others) {
      if (text->has_value()) *input = Input{};
    }
    quantize::check(options, settings);
    options.array.reset();
    reading = as_table(reading, 16);
    load_for_quantize(array_.value(), reading, options);
    reading.format.reset();
    for (const auto& [text, input] : others) {
      if (text->has_value()) *input = load_input(text->value(), reading);
    }
    return quantize::run(options, settings);
  }

 private:
  quantize::Options options_;
  std::optional<std::string> array_, shape_, activations_, codes_, scales_, global_scale_;
};

}  // namespace

std::unique_ptr<Command> quantize_command() { return std::make_unique<QuantizeCommand>(); }

}  // namespace ulplab::cli
