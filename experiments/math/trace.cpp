#include "experiments/math/trace.hpp"

#include <fmt/format.h>

#include "lab/formula/remedies.hpp"
#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "reference/formula/truth.hpp"

namespace ulplab::math {
namespace {

bool is_sum(const Step& step) {
  return step.operands.size() == 2 && (step.operation == "+" || step.operation == "-");
}

// The steps on which the result depends: the branch of a ?: that was not taken is left out.
std::vector<bool> steps_taken(const std::vector<Step>& steps, std::span<const user::Part> values) {
  std::vector<bool> taken(steps.size());
  taken.back() = true;
  for (size_t k = steps.size(); k-- > 0;) {
    const std::vector<Operand>& operands = steps[k].operands;
    size_t untaken = operands.size();
    if (steps[k].operation == "?" && operands[0].step >= 0)
      untaken = values[operands[0].step].value != 0 ? 2 : 1;
    for (size_t i = 0; i < operands.size() && taken[k]; ++i) {
      if (operands[i].step >= 0 && i != untaken) taken[operands[i].step] = true;
    }
  }
  return taken;
}

// A special mismatch is worse than any error.
double badness(const std::optional<reference::Decision>& decision) {
  if (!decision) return quiet_nan();
  return decision->outcome.special_mismatch ? infinity() : decision->outcome.ulp;
}

// What a correctly rounded step can still lose: its size.
const char* range_event(const reference::Decision& decision, double got) {
  const bool finite = !decision.exact || decision.exact->find_first_of("in") == std::string::npos;
  if (magnitude(got) == infinity() && got == decision.rounded && finite) return "overflow";
  const bool zero = decision.exact && decision.exact->find_first_of("123456789") > decision.exact->find('e');
  return got == 0 && decision.rounded == 0 && decision.outcome.absolute > 0 && !zero ? "underflow" : nullptr;
}

Json described(const std::string& text, user::Part part, const std::optional<reference::Decision>& decision) {
  const bool measured = decision && !decision->outcome.special_mismatch;
  Json step{{"text", text},
            {"format", name_of(part.format)},
            {"value", hex_text(part.value)},
            {"exact", decision && decision->exact ? Json(*decision->exact) : Json()},
            {"ulp", measured ? figure(decision->outcome.ulp) : Json()},
            {"abs", measured ? figure(decision->outcome.absolute) : Json()},
            {"special_mismatch", decision && !measured}};
  if (const char* event = decision ? range_event(*decision, part.value) : nullptr) step["event"] = event;
  if (decision && decision->outcome.flushed) step["event"] = "flushed";
  return step;
}

}  // namespace

// Each step; each sum again, with its operands rounded first; and each remedy.
std::vector<std::string> parts_to_trace(std::string_view text, const Parsed& parsed) {
  if (parsed.steps.size() > step_limit) return {};
  std::vector<std::string> parts;
  parts.reserve(2 * parsed.steps.size());
  for (const Step& step : parsed.steps) parts.push_back(step.text);
  for (const Step& step : parsed.steps) {
    if (is_sum(step))
      parts.push_back(fmt::format("ulplab_keep({}) {} ulplab_keep({})", step.operands[0].text, step.operation,
                                  step.operands[1].text));
  }
  std::ranges::move(remedies(text, parsed.steps), std::back_inserter(parts));
  return parts;
}

Json trace_details(const Subject& subject, double x, double y, double got,
                   std::span<const user::Part> values) {
  const auto& [formula, steps] = subject.parsed.value();
  const std::vector<bool> taken = steps_taken(steps, values);
  const auto judge = [&](const Formula& truth, int node, user::Part part) {
    return reference::decide({&truth, node, x, y}, part.value, part.format, reference::Depth::figures);
  };
  Json list = Json::array();
  std::vector<double> errors(steps.size());
  size_t next = steps.size();
  double largest_growth = 4;  // Less than this is the ordinary run of rounding.
  std::optional<size_t> culprit;
  for (size_t k = 0; k < steps.size(); ++k) {
    const user::Part unfused = is_sum(steps[k]) ? values[next++] : values[k];
    if (!taken[k]) continue;
    const auto decision = judge(formula, steps[k].node, values[k]);
    list.push_back(described(steps[k].text, values[k], decision));
    if (steps[k].integer) list.back()["integer"] = true;
    if (hex_text(unfused.value) != hex_text(values[k].value))
      list.back()["unfused"] = hex_text(unfused.value);
    // An overflow is correctly rounded, and leaves nothing for the steps after it to lose.
    errors[k] = list.back().value("event", "") == "overflow" ? infinity() : badness(decision);
    double inherited = 0.5;
    for (const Operand& operand : steps[k].operands) {
      // In the ULP of this step's type, which may be wider or narrower.
      if (operand.step >= 0)
        inherited = std::max(inherited, errors[operand.step] * values[operand.step].format.unit_roundoff() /
                                            values[k].format.unit_roundoff());
    }
    if (errors[k] / inherited > largest_growth) {
      largest_growth = errors[k] / inherited;
      culprit = list.size() - 1;
    }
  }
  if (culprit && (list.back()["special_mismatch"] || figure_value(list.back()["ulp"]) > 2))
    list[*culprit]["culprit"] = true;

  Json details{{"steps", list}};
  const Format format = subject.function.format;
  const Formula& truth = *subject.function.truth;
  for (double least = badness(judge(truth, truth.root, {format, got})) / 4; next < values.size(); ++next) {
    const user::Part part{format, round_to(format, values[next].value).value};
    const auto decision = judge(truth, truth.root, part);
    if (!(badness(decision) < least && least > 1)) continue;
    least = badness(decision);
    details["better"] = described(subject.code.value().parts[next], part, decision);
  }
  return details;
}

}  // namespace ulplab::math
