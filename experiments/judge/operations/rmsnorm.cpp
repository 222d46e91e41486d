// torch.nn.functional.rms_norm
#include "experiments/judge/builder.hpp"
#include "experiments/judge/normaliser.hpp"

namespace ulplab::judge {

Operation rmsnorm_operation() {
  const auto problem_for = [](const Question& question) {
    Along lane(question);
    return Normaliser(lane, question, lane.x()).finish(lane.mean(lane.x() * lane.x()));
  };
  return {"rmsnorm", {"X", "WEIGHT"}, 1, {{"axis", Json::array({-1})}, {"eps", 1e-5}}, problem_for};
}

}  // namespace ulplab::judge
