// numpy.var
#include "experiments/judge/builder.hpp"

namespace ulplab::judge {

Operation variance_operation() {
  const auto problem_for = [](const Question& question) {
    Along lane(question);
    const Value x = lane.x();
    const double ddof = question.choices["ddof"];
    if (ddof >= lane.length())
      throw InputError("`ddof` must be less than the number of terms, {}", lane.length());
    lane.allow_running_mean(x);
    const Value mean = lane.mean(x);
    const Value deviation = x - mean;
    const Value squares = sum(deviation * deviation);
    const Value divisor = lane.constant(lane.length() - ddof);
    lane.mistake("the one-pass variance formula",
                 (lane.mean(x * x) - (mean * mean)) * (lane.constant(lane.length()) / divisor), false);
    lane.mistake("the one-pass variance formula", (sum(x * x) - (sum(x) * mean)) / divisor, false);
    const int other = ddof == 0 ? 1 : 0;
    lane.mistake(fmt::format("the variance with --ddof {}", other),
                 squares / lane.constant(lane.length() - other));
    return lane.reduced(squares / divisor);
  };
  return {"variance", {"X"}, 1, {{"axis", nullptr}, {"ddof", 0}}, problem_for};
}

}  // namespace ulplab::judge
