#include "cli/array_experiment.hpp"
#include "cli/judge_inputs.hpp"
#include "lab/number_text.hpp"

namespace ulplab::cli {
namespace {

double parse_signed(const char* option, const std::string& text) {
  const auto parsed = parse_number(text, f64);
  return parsed ? parsed->value : parse_limit(option, text);
}

Json parse_axes(const std::string& text) {
  Json axes = Json::array();
  for (const std::string& item : items_of({text})) {
    const bool negative = item.starts_with('-');
    const auto axis =
        static_cast<i64>(std::min(array_limit, parse_count("--axis", item.substr(negative ? 1 : 0))));
    axes.push_back(negative ? -axis : axis);
  }
  return axes;
}

std::string examples() {
  std::string text =
      "  ulplab judge softmax x.npy --got gpu.npy --got cpu.npy\n"
      "  ulplab judge softmax x.npy --got gpu.npy --rtol 1e-2 --atol 1e-2\n"
      "  ulplab judge sum '[1e4, 1, 0.25]' --format f16 --got 10000\n"
      "  ulplab judge map 0.51580799 --ref 'sqrt(x)' --got 0.71819776 --got 0.7181977\n\nOperations:";
  for (const judge::Operation& operation : judge::operations()) text += "\n  " + judge::usage_of(operation);
  return text;
}

class JudgeCommand final : public ArrayExperiment {
 public:
  JudgeCommand()
      : ArrayExperiment({"judge",
                         "Judge your own outputs: who is wrong, why, and whether your test would notice",
                         examples()}) {}

  std::vector<Option> array_options() override {
    return {{"op", "NAME", "The operation; they are listed below", &operation_},
            {"input", "ARRAY", "Its inputs: array files, or pasted numbers", inputs_.data()},
            {"input2", "ARRAY", "", &inputs_[1]},
            {"input3", "ARRAY", "", &inputs_[2]},
            {"input4", "ARRAY", "", &inputs_[3]},
            {"--got", "ARRAY", "An output to judge; give it again for each other", &outputs_},
            {"--axis", "LIST", "As in NumPy: all for sum, mean, variance and scan, and otherwise the last",
             &axis_},
            {"--ddof", "N", "variance divides by n - N (default 0; PyTorch's is 1)", &ddof_},
            {"--eps", "X", "Of layernorm and rmsnorm (default 1e-5)", &eps_},
            {"--scale", "X", "Of attention's scores (default 1 / sqrt of a query's length)", &scale_},
            {"--causal", "", "In attention, query i sees keys 0 to i", &causal_},
            {"--transpose-b", "", "matmul's B is stored as n by k, as a layer's weights are", &transpose_b_},
            {"--ref", "EXPR", "map's function of x, or of x and y", &reference_},
            {"--shape", "LIST", "The shape of the next input of raw bytes, such as 64,4096", &shapes_},
            tolerance_.relative(),
            tolerance_.absolute()};
  }

  [[nodiscard]] std::vector<std::string> arguments() const override {
    std::vector<std::string> all = inputs();
    all.insert(all.end(), outputs_.begin(), outputs_.end());
    return all;
  }

  [[nodiscard]] Record run_with(read::Options reading, const Settings& settings) const override {
    if (!operation_) throw InputError("judge needs an operation, its inputs and --got; --help lists them");
    judge::Options options{
        .operation = *operation_, .inputs = unread(inputs()), .tolerance = tolerance_.parsed()};
    std::ranges::transform(shapes_, std::back_inserter(options.shapes), parse_shape);
    if (axis_) options.choices["axis"] = parse_axes(*axis_);
    if (ddof_) options.choices["ddof"] = *ddof_;
    if (eps_) options.choices["eps"] = parse_signed("--eps", *eps_);
    if (scale_) options.choices["scale"] = parse_signed("--scale", *scale_);
    if (causal_) options.choices["causal"] = true;
    if (transpose_b_) options.choices["transpose_b"] = true;
    if (reference_) options.choices["ref"] = *reference_;
    judge::check(options);
    load_for_judge(inputs(), outputs_, reading, options);
    return judge::run(options, settings);
  }

  [[nodiscard]] bool host_only() const override { return operation_ == "solve" || operation_ == "map"; }

 private:
  [[nodiscard]] std::vector<std::string> inputs() const {
    return given({inputs_[0], inputs_[1], inputs_[2], inputs_[3]});
  }

  ToleranceOptions tolerance_;
  std::array<std::optional<std::string>, 4> inputs_;
  std::optional<std::string> operation_, axis_, eps_, scale_, reference_;
  std::optional<u64> ddof_;
  std::vector<std::string> outputs_, shapes_;
  bool causal_ = false;
  bool transpose_b_ = false;
};

}  // namespace

std::unique_ptr<Command> judge_command() { return std::make_unique<JudgeCommand>(); }

}  // namespace ulplab::cli
