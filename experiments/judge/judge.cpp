#include "experiments/judge/judge.hpp"

#include "experiments/arrays/output.hpp"
#include "experiments/judge/arguments.hpp"
#include "experiments/judge/causes.hpp"
#include "experiments/judge/figures.hpp"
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
  Ruling ruling = rule_on(standard, got, row);
  row.details["matches"] = matches_of(standard, got, ruling, row, settings.progress);
  row.details["fits_in"] = ruling.explained ? Json() : narrower_format_of(got);
}

}  // namespace

Record run(const Options& options, const Settings& settings) {
  if (options.outputs.empty()) throw InputError("judge needs an output to judge: --got OUTPUT");
  std::vector<std::string> arguments = options.inputs;
  arguments.insert(arguments.end(), options.outputs.begin(), options.outputs.end());
  check_standard_input(arguments);
  std::unique_ptr<Posed> posed = pose(options, settings);
  std::vector<read::Loaded> outputs;
  outputs.reserve(options.outputs.size());
  for (const std::string& text : options.outputs) outputs.push_back(read_output(text, *posed, options));
  if (inputs_are_f64(*posed, outputs, options)) {
    Options wide = options;
    wide.reading.untyped = f64;
    posed = pose(wide, settings);
  }
  Problem& problem = *posed->problem;

  Settings used = settings;
  if (!problem.on_gpu) used.device.gpu.reset();
  Record record = new_record("judge", used);
  record.rows.resize(outputs.size());
  // The outputs of one format go together, so that only one truth is held at a time.
  std::vector<size_t> order(outputs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return name_of(outputs[i].array.format()); });
  std::optional<Standard> standard;
  for (const size_t i : order) {
    const Stopwatch watch;
    Array& got = outputs[i].array;
    Row& row = record.rows[i];
    row = {.subject = options.outputs[i], .format = got.format(), .params = posed->provenance.params};
    row.details["inputs"] = posed->provenance.inputs;
    row.details["inputs"].push_back(reading_json("--got", outputs[i]));
    row.details["result_hash"] = result_hash(got);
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
