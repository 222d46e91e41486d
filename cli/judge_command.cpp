#include <map>

#include "cli/array_experiment.hpp"
#include "cli/judge_inputs.hpp"
#include "lab/number_text.hpp"

namespace ulplab::cli {
namespace {

double parse_signed(std::string_view option, const std::string& text) {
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

std::pair<std::string, std::string> named_array(const std::string& text) {
  const size_t end =
      text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
  if (end == 0 || end >= text.size() - 1 || text[end] != '=' || (text[0] >= '0' && text[0] <= '9'))
    throw InputError("each array of a formula needs its name, as in x=x.npy, and {} has none",
                     in_quotes(text));
  return {text.substr(0, end), text.substr(end + 1)};
}

std::string examples() {
  std::string text =
      "  ulplab judge softmax x.npy --got gpu.npy --got cpu.npy\n"
      "  ulplab judge softmax x.npy --got gpu.npy --rtol 1e-2 --atol 1e-2\n"
      "  ulplab judge formula --ref 'gelu(x @ w + b)' x=x.npy w=w.npy b=b.npy --got h.npy --like fused\n"
      "  ulplab judge sum '[1e4, 1, 0.25]' --format f16 --got 10000\n"
      "  ulplab judge map 0.51580799 --ref 'sqrt(x)' --got 0.71819776 --got 0.7181977\n\nOperations:";
  for (const judge::Operation& operation : judge::operations()) {
    if (!operation.takes("graph")) text += "\n  " + judge::usage_of(operation);
  }
  return text;
}

class JudgeCommand final : public ArrayExperiment {
 public:
  JudgeCommand()
      : ArrayExperiment({"judge",
                         "Judge your own outputs: who is wrong, why, and whether your test would notice",
                         examples()}) {}

  std::vector<Option> array_options() override {
    return {
        {"op", "NAME", "The operation; they are listed below", &operation_},
        {"input", "ARRAY", "Its inputs: array files, or pasted numbers", &inputs_},
        {"--got", "ARRAY", "An output to judge; give it again for each other", &outputs_},
        {"--like", "GRADE", "The grade that passes: rounded, fused or eager (default)", &words_["like"]},
        {"--operands", "FORMAT", "Products may round their operands to it, as to tf32", &words_["operands"]},
        {"--accumulate", "FORMAT", "Sums run in it", &words_["accumulate"]},
        {"--promote", "N",
         "An FP8 tensor core's sum moves to f32 after at most N terms, as after 128 in cuBLAS",
         &counts_["promote"]},
        {"--suspect", "NAME=EXPR", "A formula that a faulty kernel may have computed instead", &suspects_},
        {"--axis", "LIST", "As in NumPy: all for sum, mean, variance and scan, and otherwise the last",
         &axis_},
        {"--ddof", "N", "variance divides by n - N (default 0; PyTorch's is 1)", &counts_["ddof"]},
        {"--eps", "X", "Of layernorm and rmsnorm (default 1e-5)", &numbers_["eps"]},
        {"--scale", "X", "Of attention's scores (default 1 / sqrt of a query's length)", &numbers_["scale"]},
        {"--causal", "", "In attention, query i sees keys 0 to i", &causal_},
        {"--causal-align", "CORNER", "Where its diagonal ends: top-left (default) or bottom-right",
         &words_["causal_align"]},
        {"--window", "N", "A query sees only keys less than N places away", &counts_["window"]},
        {"--softcap", "X", "A score s becomes X tanh(s / X)", &numbers_["softcap"]},
        {"--masked-rows", "VALUE", "What a query that sees no key gives: zero or nan (default either)",
         &words_["masked_rows"]},
        {"--reduction", "NAME", "Of cross_entropy: none, mean or sum", &words_["reduction"]},
        {"--transpose-b", "", "matmul's B is stored as n by k, as a layer's weights are", &transpose_b_},
        {"--scale-a", "ARRAY", "The scales of a product's first factor; their shape gives that of a block",
         &extras_["SCALE_A"]},
        {"--scale-b", "ARRAY", "Those of its second, with the axes in which it is stored",
         &extras_["SCALE_B"]},
        {"--global-scale-a", "X", "One more scale for all of the first, as NVFP4 has",
         &extras_["GLOBAL_SCALE_A"]},
        {"--global-scale-b", "X", "The same for the second", &extras_["GLOBAL_SCALE_B"]},
        {"--original-a", "ARRAY", "What the first was quantised from, to report that error too",
         &extras_["ORIGINAL_A"]},
        {"--original-b", "ARRAY", "The same for the second", &extras_["ORIGINAL_B"]},
        {"--ref", "EXPR", "The formula, or map's function of x and y", &words_["ref"]},
        {"--shape", "LIST", "The shape of the next input of raw bytes, such as 64,4096", &shapes_},
        {"--memory", "BYTES", "The working memory of the truth (default 2^32)", &counts_["memory"]},
        {"--work-limit", "N", "The most multiply-adds of one evaluation (default 2^37, and 2^44 on a GPU)",
         &counts_["work_limit"]},
        {"--details", "", "Also show ULP figures, the replays and a tolerance, for a pass too", &details_},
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
    for (const auto& [key, word] : words_) {
      if (word) options.choices[key] = *word;
    }
    for (const auto& [key, count] : counts_) {
      if (count) options.choices[key] = *count;
    }
    for (const auto& [key, number] : numbers_) {
      if (number) options.choices[key] = parse_signed("--" + key, *number);
    }
    for (const std::string& text : suspects_) {
      const size_t equals = text.find('=');
      if (equals == 0 || equals == std::string::npos)
        throw InputError("--suspect is a name and a formula, as in 'no eps=x / sqrt(mean(x * x, -1))'");
      options.choices["suspects"][text.substr(0, equals)] = text.substr(equals + 1);
    }
    if (causal_) options.choices["causal"] = true;
    if (transpose_b_) options.choices["transpose_b"] = true;
    for (const std::string& text : inputs_)
      options.labels.push_back(operation_ == "formula" ? named_array(text).first : "");
    for (const auto& [label, text] : extras()) options.labels.push_back(label);
    if (operation_ == "function")
      throw InputError("a function is traced from Python; here there is judge formula");
    load_for_judge(inputs(), outputs_, reading, options);
    return judge::run(options, settings);
  }

  [[nodiscard]] bool host_only() const override { return operation_ == "solve"; }
  [[nodiscard]] bool shows_details() const override { return details_; }

 private:
  [[nodiscard]] std::vector<std::string> inputs() const {
    std::vector<std::string> arrays = inputs_;
    for (std::string& text : arrays) {
      if (operation_ == "formula") text = named_array(text).second;
    }
    for (const auto& [label, text] : extras()) arrays.push_back(text);
    return arrays;
  }

  // Those that were given, each with its label.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> extras() const {
    std::vector<std::pair<std::string, std::string>> found;
    for (const std::string_view label : judge::extra_labels) {
      if (const std::optional<std::string>& text = extras_.at(std::string(label)))
        found.emplace_back(label, *text);
    }
    return found;
  }

  ToleranceOptions tolerance_;
  std::optional<std::string> operation_, axis_;
  std::map<std::string, std::optional<std::string>> words_, numbers_;  // By their keys in the record.
  std::map<std::string, std::optional<u64>> counts_;
  std::map<std::string, std::optional<std::string>> extras_;
  std::vector<std::string> inputs_, outputs_, shapes_, suspects_;
  bool details_ = false;
  bool causal_ = false;
  bool transpose_b_ = false;
};

}  // namespace

std::unique_ptr<Command> judge_command() { return std::make_unique<JudgeCommand>(); }

}  // namespace ulplab::cli
