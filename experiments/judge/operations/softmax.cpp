// exp(x) / sum(exp(x))
#include "experiments/judge/builder.hpp"

namespace ulplab::judge {

Operation softmax_operation() {
  const auto problem_for = [](const Question& question) {
    Along lane(question);
    const Value plain = exp(lane.x());
    lane.mistake("a softmax without its maximum subtracted", plain / sum(plain), false);
    const Value shifted = exp(lane.x() - shift(lane.x()));
    return lane.mapped(shifted / sum(shifted));
  };
  return {"softmax", {"X"}, 1, {{"axis", Json::array({-1})}}, problem_for};
}

}  // namespace ulplab::judge
