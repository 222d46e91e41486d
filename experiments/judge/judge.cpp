#include "experiments/judge/judge.hpp"

#include "experiments/judge/causes.hpp"
#include "experiments/judge/figures.hpp"
#include "experiments/judge/question.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::judge {
namespace {

// A narrow result is often saved in a wider file.
Json narrower_format_of(const Array& got) {
  if (got.size() < 4 || got.holds_only(e4m3)) return {};  // Such values fit by chance.
  for (const Format format : {bf16, f16, f32}) {
    if (format.precision() < got.format().precision() && got.holds_only(format)) return name_of(format);
  }
  return {};
}

void judge_output(Standard& standard, const Array& got, const Settings& settings, Row& row) {
  row.details.update(standard.details);
  measure_output(standard.truth, got, standard.problem->signed_zeros, settings, row);
  const Placement& placement = standard.problem->placement;
  row.details["condition"] =
      row.worst ? figure(standard.problem->condition(placement.position_of(row.worst->index.value_or(0))))
                : Json();
  Assessed assessed = assess_output(standard, got, row);
  row.details["matches"] = matches_of(standard, got, assessed, row, settings.progress);
  row.details["fits_in"] = assessed.explained ? Json() : narrower_format_of(got);
}

}  // namespace

Record run(const Options& options, const Settings& settings) {
  const ContextGuard guard(settings);
  if (options.outputs.empty()) throw InputError("judge needs an output to judge, as `got`");
  const std::unique_ptr<Setup> setup = set_up(options, settings);
  const std::vector<Input>& outputs = options.outputs;
  Problem& problem = *setup->problem;
  const Extents& shape = problem.placement.shape;
  for (const Input& got : outputs) {
    if (got.reading.raw ? got.tensor.size() == count_of(shape) : same_places(got.tensor.shape, shape))
      continue;
    throw InputError("the shapes do not fit: `got` {} is {}, and the {} of {} is {}", in_quotes(got.name),
                     shape_text(got.tensor.shape), options.operation,
                     shape_text(setup->question.inputs[0].shape),
                     shape.empty() ? "one value" : shape_text(shape));
  }
  Settings used = settings;
  if (!problem.on_gpu) used.device.gpu.reset();
  Record record = new_record("judge", used, {{"op", options.operation}});
  record.options.update(setup->question.choices);
  record.options.update(tolerance_json(options.tolerance));
  record.rows.resize(outputs.size());
  // The outputs of one format go together, so that only one truth is held at a time.
  std::vector<size_t> order(outputs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return name_of(outputs[i].tensor.format); });
  std::optional<Standard> standard;
  for (const size_t i : order) {
    const Stopwatch watch;
    const Array got = on_host(outputs[i].tensor).values();
    Row& row = record.rows[i];
    row = {.subject = outputs[i].name, .format = got.format(), .params = setup->provenance.params};
    row.details["inputs"] = setup->provenance.inputs;
    row.details["inputs"].push_back(outputs[i].json("--got"));
    row.details["result_hash"] = hash_text(got.result_hash());
    if (problem.singular) {
      row.details.update({{"status", "singular"}, {"matches", Json::array()}});
      row.bounds.push_back(
          {.measure = Measure::share, .limit = 1, .source = "a solution exists", .verdict = Verdict::fail});
      continue;
    }
    if (!standard || standard->truth.format() != got.format())
      standard.emplace(problem, got.format(), options.tolerance, settings);
    judge_output(*standard, got, settings, row);
    row.seconds = watch.seconds();
  }
  return record;
}

}  // namespace ulplab::judge
