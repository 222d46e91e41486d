// torch.nn.functional.scaled_dot_product_attention: softmax(Q K^T scale + MASK) V.
#include "experiments/judge/builder.hpp"

namespace ulplab::judge {
namespace {

// The matrices in the last two axes, each shared by the queries of its batch.
Slice matrices_of(const LabelledArray& input) {
  if (input.shape.size() < 2)
    throw InputError("{} is {}, and attention needs a row for each position", input.label,
                     shape_text(input.shape));
  View batch(input.shape);
  const View columns = batch.take(-1);
  const View rows = batch.take(-1);
  return {&input, batch.then(View(Extents{1})), rows, columns};
}

Value additive_mask(Builder& lane, const LabelledArray& mask, const Extents& scores) {
  std::optional<View> rows = View(mask.shape).broadcast(scores);
  if (!rows)
    throw InputError("the shapes do not fit: the scores are {} and MASK is {}", shape_text(scores),
                     shape_text(mask.shape));
  u64 ones = 0;
  u64 zeros = 0;
  for (size_t i = 0; i < mask.array.size(); ++i) {
    ones += static_cast<u64>(mask.array[i] == 1);
    zeros += static_cast<u64>(mask.array[i] == 0);
  }
  if (ones > 0 && ones + zeros == mask.array.size())
    throw InputError(
        "MASK has only ones and zeros, but it is added to the scores: write 0 to attend, and -inf not to");
  const View along = rows->take(-1);
  return lane.vector({&mask, *rows, along});
}

std::unique_ptr<Problem> pose_attention(const Question& question) {
  const std::vector<LabelledArray>& inputs = question.inputs;
  Slice q = matrices_of(inputs[0]);
  Slice k = matrices_of(inputs[1]);
  const Slice v = matrices_of(inputs[2]);
  std::swap(k.along, k.across);
  q.lanes.take(-1);
  q = {q.input, q.lanes.then(q.along), q.across};
  if (q.along.size() != k.along.size()) refuse_shapes(inputs[0], inputs[1], "their rows must be as long");
  if (k.across.size() != v.along.size()) refuse_shapes(inputs[1], inputs[2], "they must have as many rows");
  common_shape(inputs[1], k.lanes, inputs[2], v.lanes);
  const View lanes(common_shape(inputs[0], View(common_shape(inputs[0], q.lanes, inputs[1], k.lanes)),
                                inputs[2], v.lanes));

  Builder lane(question, lanes.shape());
  const Value products = lane.times(lane.vector(q), lane.matrix(k), true);
  const Json& scale = question.choices["scale"];
  Value scores = scale.is_null() ? products / sqrt(lane.constant(static_cast<double>(q.along.size())))
                                 : products * lane.constant(scale);
  if (inputs.size() > 3) scores = scores + additive_mask(lane, inputs[3], lanes.then(k.across).shape());
  const Value unmasked = scores;
  const Value causal = scores + lane.causal_mask(k.across.size());
  const int values = lane.matrix(v);
  const auto averaged = [&](Value weights) { return lane.times(weights, values) / sum(weights); };
  const auto attended = [&](Value logits) { return averaged(exp(logits - shift(logits))); };
  const bool is_causal = question.choices["causal"];
  if (is_causal) scores = causal;
  lane.mistake("a softmax without its maximum subtracted", averaged(exp(scores)), false);
  lane.mistake(is_causal ? "attention without --causal" : "attention with --causal",
               attended(is_causal ? unmasked : causal));
  return lane.finish(attended(scores), lanes.then(v.across).shape());
}

}  // namespace

Operation attention_operation() {
  return {"attention", {"Q", "K", "V", "MASK"}, 3, {{"scale", nullptr}, {"causal", false}}, pose_attention};
}

}  // namespace ulplab::judge
