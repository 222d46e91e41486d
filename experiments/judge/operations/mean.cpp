// numpy.mean
#include "experiments/judge/builder.hpp"

namespace ulplab::judge {

Operation mean_operation() {
  const auto problem_for = [](const Question& question) {
    Along lane(question);
    const Value n = lane.constant(lane.length());
    lane.allow_running_mean(lane.x());
    lane.alternative("each term divided by n", sum(lane.x() / n));
    lane.alternative("each term times 1 / n", sum(lane.x() * (lane.constant(1) / n)));
    lane.mistake("the sum divided by n - 1", sum(lane.x()) / lane.constant(lane.length() - 1));
    return lane.reduced(lane.mean(lane.x()));
  };
  return {"mean", {"X"}, 1, {{"axis", nullptr}}, problem_for};
}

}  // namespace ulplab::judge
