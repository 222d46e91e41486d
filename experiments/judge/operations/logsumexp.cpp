// log(sum(exp(x)))
#include "experiments/judge/builder.hpp"

namespace ulplab::judge {

Operation logsumexp_operation() {
  const auto problem_for = [](const Question& question) {
    Along lane(question);
    lane.mistake("a logsumexp without its maximum subtracted", log(sum(exp(lane.x()))), false);
    const Value top = finite_shift(lane.x());
    return lane.reduced(log(sum(exp(lane.x() - top))) + top);
  };
  return {"logsumexp", {"X"}, 1, {{"axis", Json::array({-1})}}, problem_for};
}

}  // namespace ulplab::judge
