// torch.nn.functional.scaled_dot_product_attention: softmax(Q K^T scale + MASK) V.
#include "experiments/judge/definition.hpp"

namespace ulplab::judge {
namespace {

// Query i sees the keys from i + first to i + last.
struct Band {
  double first = -infinity();
  double last = infinity();
};

bool has_nan(const Array& values) {
  return values.visit(
      [](auto all) { return std::ranges::any_of(all, [](auto x) { return is_nan(widened(x)); }); });
}

class Attention {
 public:
  explicit Attention(const Question& question) : question_(&question), graph_(question) {
    const std::vector<LabelledArray>& inputs = question.inputs;
    for (const LabelledArray& input : std::span(inputs).first(3)) {
      if (input.shape.size() < 2)
        throw InputError("{} is {}, and attention needs a row for each position", input.label,
                         shape_text(input.shape));
    }
    queries_ = inputs[0].shape.end()[-2];
    keys_ = inputs[1].shape.end()[-2];
    if (inputs[0].shape.back() != inputs[1].shape.back())
      refuse_shapes(inputs[0], inputs[1], "their rows must be as long");
    if (keys_ != inputs[2].shape.end()[-2])
      refuse_shapes(inputs[1], inputs[2], "they must have as many rows");
    if (choices().contains("causal_align") && !choices()["causal"] && !choices().contains("window"))
      throw InputError("`causal_align` needs `causal` or `window`");
  }

  std::unique_ptr<Problem> problem() {
    const Value scores = masked(unmasked_scores());
    const bool causal = choices()["causal"];
    const bool bottom = choices().value("causal_align", "") == "bottom-right";
    const Band band = band_of(causal, bottom);
    const Value visible = within(scores, band);
    graph_.mistake("a softmax without its maximum subtracted", averaged(call(Real::exp, visible)), false);
    graph_.mistake(causal ? "attention without --causal" : "attention with --causal",
                   attended(scores, band_of(!causal, bottom)));
    if (queries_ != keys_) {
      graph_.mistake(fmt::format("a diagonal at the {}, as with --causal --causal-align {}",
                                 bottom ? "top left" : "bottom right", bottom ? "top-left" : "bottom-right"),
                     attended(scores, band_of(true, !bottom)));
    }
    std::unique_ptr<Problem> problem = graph_.problem(attended(scores, band));
    if (has_masked_row(band)) problem->details["masked_rows"] = masked_rows();
    return problem;
  }

 private:
  [[nodiscard]] const Json& choices() const { return question_->choices; }

  // The output is searched only once, and only if some row is masked.
  const std::string& masked_rows() {
    if (masked_rows_.empty()) masked_rows_ = choices().value("masked_rows", "");
    if (masked_rows_.empty())
      masked_rows_ = std::ranges::any_of(question_->subjects, has_nan, &Subject::got) ? "nan" : "zero";
    return masked_rows_;
  }

  [[nodiscard]] Band band_of(bool causal, bool bottom) const {
    const double diagonal = bottom ? static_cast<double>(keys_) - static_cast<double>(queries_) : 0;
    const double reach = choices().value("window", infinity()) - 1;
    return {diagonal - reach, diagonal + (causal ? 0 : reach)};
  }

  // A head of K or V may serve a group of neighbouring heads.
  Value by_heads(const Value& rows, size_t input, bool transpose) {
    Value matrix = transpose ? transposed(graph_.inputs()[input]) : graph_.inputs()[input];
    const auto heads = [](const Value& x) { return x.view.rank() > 2 ? x.shape().end()[-3] : 1; };
    Extents shape = rows.shape();
    const bool grouped = heads(matrix) > 1 && heads(rows) > heads(matrix) && heads(rows) % heads(matrix) == 0;
    if (grouped) {
      shape.end()[-3] /= heads(matrix);
      shape.insert(shape.end() - 3, heads(matrix));
      matrix.view = matrix.view.repeated(-3, 1);
    }
    common_shape(question_->inputs[0], {shape.begin(), shape.end() - 2}, question_->inputs[input],
                 matrix.view.without(-1).without(-1).shape);
    const Value product = graph_.matmul(graph_.reshape(rows, shape), matrix);
    graph_.node_of(product).inner = transpose;
    shape = product.shape();
    if (grouped) {
      shape.end()[-3] = heads(rows);
      shape.erase(shape.end() - 4);
    }
    return graph_.reshape(product, shape);
  }

  Value unmasked_scores() {
    const Value products = by_heads(graph_.x(), 1, true);
    const Json& scale = choices()["scale"];
    const Value size = graph_.constant(static_cast<double>(graph_.x().shape().back()));
    Value scores =
        products * (scale.is_null() ? call(Real::rsqrt, size) : graph_.constant(scale.get<double>()));
    if (!choices().contains("softcap")) return scores;
    const Value cap = graph_.constant(choices()["softcap"].get<double>());
    return cap * call(Real::tanh, scores / cap);
  }

  Value masked(const Value& scores) {
    if (question_->inputs.size() < 4) return scores;
    const LabelledArray& mask = question_->inputs[3];
    const std::optional<graph::View> view = graph_.inputs()[3].view.broadcast(scores.shape());
    if (!view)
      throw InputError("the shapes do not fit: the scores are {} and MASK is {}", shape_text(scores.shape()),
                       shape_text(mask.shape));
    const Value values = graph_.inputs()[3].seen_as(*view);
    if (mask.boolean) return where(values, scores, graph_.constant(-infinity()));
    bool ones = false;
    bool others = false;
    for (size_t i = 0; i < mask.array.size() && !others; ++i)
      (mask.array[i] == 1 ? ones : others) |= mask.array[i] != 0;
    if (ones && !others)
      throw InputError(
          "MASK has only ones and zeros, but it is added to the scores: give booleans, or write 0 to attend, "
          "and -inf not to");
    return scores + values;
  }

  Value within(const Value& scores, Band band) {
    if (!is_finite(band.last)) return scores;
    const Value seen = graph_.one_step({}, [&] {
      const Value i = graph_.reshape(graph_.iota(queries_), {queries_, 1});
      const Value j = graph_.iota(keys_);
      const Value not_later = graph_.elementwise(Kind::less_equal, {j, i + graph_.constant(band.last)});
      return is_finite(band.first)
                 ? not_later * graph_.elementwise(Kind::less_equal, {i + graph_.constant(band.first), j})
                 : not_later;
    });
    return where(seen, scores, graph_.constant(-infinity()));
  }

  Value averaged(const Value& weights) { return by_heads(weights, 2, false) / sum(weights, {-1}); }

  // A row that is masked whole is computed as if its scores were equal, and then replaced.
  Value attended(const Value& scores, Band band) {
    const Value visible = within(scores, band);
    const Value top = largest(visible, {-1});
    if (!has_masked_row(band)) return averaged(call(Real::exp, visible - top));
    const Value empty = graph_.elementwise(Kind::equal, {top, graph_.constant(-infinity())});
    const Value result = averaged(call(Real::exp, where(empty, graph_.constant(0), visible - top)));
    return where(empty, graph_.constant(masked_rows() == "nan" ? quiet_nan() : 0), result);
  }

  [[nodiscard]] bool has_masked_row(Band band) const {
    const LabelledArray* const mask = question_->inputs.size() > 3 ? &question_->inputs[3] : nullptr;
    const Extents shape =
        graph::common_shape(mask != nullptr ? mask->shape : Extents(), {queries_, keys_}).value();
    const graph::View view =
        graph::View::dense(0, mask != nullptr ? mask->shape : Extents()).broadcast(shape).value();
    const double hidden = mask != nullptr && mask->boolean ? 0 : -infinity();
    for (u64 row = 0; row < view.size() / keys_; ++row) {
      const auto i = static_cast<double>(row % queries_);
      auto j = static_cast<u64>(larger(0.0, i + band.first));
      const auto end = static_cast<u64>(std::clamp(i + band.last + 1, 0.0, static_cast<double>(keys_)));
      const i64 start = view.address(row * keys_);
      while (mask != nullptr && j < end && mask->array[start + (j * view.strides.back())] == hidden) ++j;
      if (j >= end) return true;
    }
    return false;
  }

  const Question* question_;
  Definition graph_;
  u64 queries_;
  u64 keys_;
  std::string masked_rows_;
};

}  // namespace

Operation attention_operation() {
  return {"attention",
          {"Q", "K", "V", "MASK"},
          3,
          {{"scale", nullptr}, {"causal", false}},
          [](const Question& question) { return Attention(question).problem(); },
          {"causal_align", "masked_rows", "window", "softcap"}};
}

}  // namespace ulplab::judge
