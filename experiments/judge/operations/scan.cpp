// numpy.cumsum
#include "experiments/judge/builder.hpp"

namespace ulplab::judge {

Operation scan_operation() {
  const auto problem_for = [](const Question& question) {
    Along lane(question);
    std::unique_ptr<Problem> problem = lane.mapped(prefix_sums(lane.x()));
    if (question.choices["axis"].is_null()) problem->placement.shape = {problem->placement.size()};
    return problem;
  };
  return {"scan", {"X"}, 1, {{"axis", nullptr}}, problem_for};
}

}  // namespace ulplab::judge
