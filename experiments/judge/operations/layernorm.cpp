// torch.nn.functional.layer_norm
#include "experiments/judge/builder.hpp"
#include "experiments/judge/normaliser.hpp"

namespace ulplab::judge {

Operation layernorm_operation() {
  const auto problem_for = [](const Question& question) {
    Along lane(question);
    const Value x = lane.x();
    lane.allow_running_mean(x);
    const Value mean = lane.mean(x);
    const Value deviation = x - mean;
    const Value squares = sum(deviation * deviation);
    Normaliser normaliser(lane, question, deviation);
    lane.mistake("the one-pass variance formula", normaliser.by(lane.mean(x * x) - (mean * mean)), false);
    lane.mistake("the variance divided by n - 1", normaliser.by(squares / lane.constant(lane.length() - 1)));
    return normaliser.finish(squares / lane.constant(lane.length()));
  };
  return {"layernorm", {"X", "WEIGHT", "BIAS"}, 1, {{"axis", Json::array({-1})}, {"eps", 1e-5}}, problem_for};
}

}  // namespace ulplab::judge
