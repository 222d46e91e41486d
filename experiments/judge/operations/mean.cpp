// numpy.mean
#include "experiments/judge/builder.hpp"

namespace ulplab::judge {

Operation mean_operation() {
  const auto pose = [](const Question& question) {
    Along lane(question);
    return lane.reduced(lane.mean(lane.x()));
  };
  return {"mean", {"X"}, 1, {{"axis", nullptr}}, pose};
}

}  // namespace ulplab::judge
