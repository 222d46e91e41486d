// numpy.sum
#include "experiments/judge/builder.hpp"

namespace ulplab::judge {

Operation sum_operation() {
  const auto problem_for = [](const Question& question) {
    Along lane(question);
    return lane.reduced(sum(lane.x()));
  };
  return {"sum", {"X"}, 1, {{"axis", nullptr}}, problem_for};
}

}  // namespace ulplab::judge
