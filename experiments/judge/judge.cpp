#include "experiments/judge/judge.hpp"

#include "experiments/judge/question.hpp"
#include "experiments/judge/suspects.hpp"
#include "experiments/judge/verdict.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::judge {
namespace {

Terms terms_of(const Options& options) {
  const auto format = [&](const char* key) {
    return options.choices.contains(key) ? graph::Type(format_named(options.choices.value(key, "")))
                                         : std::nullopt;
  };
  const std::vector<std::string> names(grade_names.begin(), grade_names.end());
  const auto like = static_cast<Grade>(choose("grade", options.choices.value("like", "eager"), names));
  return {like,
          {like == Grade::eager, format("operands"), format("accumulate"),
           options.choices.value("promote", array_limit)},
          options.tolerance};
}

void check_shape(const Input& got, const Extents& shape, const Options& options, const Question& question) {
  if (got.reading.raw ? got.tensor.size() == count_of(shape) : same_places(got.tensor.shape, shape)) return;
  const std::string whose = check(options).inputs.empty() ? "the reference's result"
                                                          : fmt::format("the {} of {}", options.operation,
                                                                        shape_text(question.inputs[0].shape));
  throw InputError("the shapes do not fit: `got` {} is {}, and {} is {}", in_quotes(got.name),
                   shape_text(got.tensor.shape), whose, shape.empty() ? "one value" : shape_text(shape));
}

// Outputs [first, first + count), which are different results of one reference.
void judge_together(const Options& options, size_t first, size_t count, Terms terms, Setup& setup,
                    Record& record) {
  const Stopwatch watch;
  const std::span<const Input> outputs = std::span(options.outputs).subspan(first, count);
  std::vector<Subject> subjects;
  Question& question = setup.question;
  for (const Input& output : outputs) {
    Subject& subject = subjects.emplace_back(Subject{
        options.results.empty() ? 0 : options.results.at(subjects.size()), on_host(output.tensor).values()});
    subject.exactly = terms.like == Grade::rounded || question.settings.max_ulp || question.settings.max_abs;
    subject.on_gpu = already_on_gpu(output.tensor, subject.got, question.settings);
  }
  question.subjects = subjects;
  const std::unique_ptr<Problem> problem = check(options).problem_for(question);
  for (size_t k = 0; k < count; ++k) {
    if (subjects[k].output >= problem->shapes.size())
      throw InputError("the reference has no result {}", subjects[k].output);
    check_shape(outputs[k], problem->shapes[subjects[k].output], options, question);
  }
  const PosedSuspects posed(options, question, *problem);
  terms.suspects = posed.suspects;
  Examination examination(*problem, subjects, options.tolerance, terms.model, question.settings);
  for (size_t k = 0; k < count; ++k) {
    const Array& got = subjects[k].got;
    Row& row = record.rows.emplace_back(
        Row{.subject = outputs[k].name, .format = got.format(), .params = setup.provenance.params});
    if (!options.results.empty()) row.params["result"] = subjects[k].output;
    row.details = problem->details;
    row.details["inputs"] = setup.provenance.inputs;
    row.details["inputs"].push_back(outputs[k].json("--got"));
    row.details["result_hash"] = hash_text(got.result_hash());
    if (problem->singular) {
      row.details.update({{"status", "singular"}, {"matches", Json::array()}, {"causes", Json::array()}});
      row.bounds.push_back(
          {.measure = Measure::share, .limit = 1, .source = "a solution exists", .verdict = Verdict::fail});
      continue;
    }
    judge_subject(examination, k, *problem, subjects[k], terms, question.settings, row);
  }
  for (Row& row : std::span(record.rows).last(count))
    row.seconds = watch.seconds() / static_cast<double>(count);
  setup.on_gpu = problem->on_gpu;
}

}  // namespace

Record run(const Options& options, const Settings& settings) {
  const ContextGuard guard(settings);
  if (options.outputs.empty()) throw InputError("judge needs an output to judge, as `got`");
  Setup setup = set_up(options, settings);
  const Terms terms = terms_of(options);
  Record record = new_record("judge", settings, {{"op", options.operation}});
  record.options.update(setup.question.choices);
  record.options.update(tolerance_json(options.tolerance));
  const size_t together = options.results.empty() ? 1 : options.outputs.size();
  for (size_t first = 0; first < options.outputs.size(); first += together)
    judge_together(options, first, together, terms, setup, record);
  if (!setup.on_gpu) {
    Settings used = settings;
    used.device.gpu.reset();
    record.environment = new_record("judge", used).environment;
  }
  return record;
}

}  // namespace ulplab::judge
