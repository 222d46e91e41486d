// numpy.sum
#include "experiments/judge/builder.hpp"

namespace ulplab::judge {

Operation sum_operation() {
  const auto pose = [](const Question& question) {
    Along lane(question);
    return lane.reduced(sum(lane.x()));
  };
  return {"sum", {"X"}, 1, {{"axis", nullptr}}, pose};
}

}  // namespace ulplab::judge
