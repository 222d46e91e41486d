// The rows of judge and compare, each of which is made again whole.
#include "cli/archives.hpp"
#include "cli/records/verify.hpp"
#include "experiments/judge/graph_problem.hpp"
#include "experiments/judge/judge.hpp"

namespace ulplab {
namespace {

std::optional<Tolerance> tolerance_in(const Json& params) {
  if (!params.contains("rtol")) return std::nullopt;
  return Tolerance{figure_value(params["rtol"]), figure_value(params.at("atol"))};
}

void verify_reruns(const RecordedRows& rows, Verifier& verifier,
                   const std::function<Row(const Json& row)>& rerun,
                   void (*expect)(const Json& row, const Row& fresh, Verifier&)) {
  const auto size = [](const Json& row) {
    u64 most = 0;
    for (const Json& input : row["details"].at("inputs")) most = std::max(most, count_of(input.at("shape")));
    return static_cast<double>(most);
  };
  const auto remake = [&](const Json& row) {
    const Row fresh = rerun(row);
    Remade remade{fresh.params, [&, fresh](const Json& recorded) {
                    verifier.expect_same("params", recorded["params"], fresh.params);
                    expect(recorded, fresh, verifier);
                  }};
    remade.marks["result_hash"] = fresh.details.value("result_hash", Json());
    return remade;
  };
  verify_by_input(rows,
                  {size, remake,
                   [](const Json& row) -> std::string { return row["params"].value("got", row["subject"]); }},
                  verifier);
}

Row judge_again(const Verifier& verifier, const Json& row) {
  const Json& params = row["params"];
  judge::Options options{.operation = params.at("op"),
                         .shapes = params.value("shapes", std::vector<Extents>{}),
                         .tolerance = tolerance_in(params)};
  const judge::Operation& operation = choose_from("operation", options.operation, judge::operations());
  for (const auto& [key, value] : params.items()) {
    if (operation.takes(key)) options.choices[key] = value;
  }
  if (operation.takes("graph")) options.choices["graph"] = verifier.options().at("graph");
  if (params.contains("result")) options.results = {params["result"].get<size_t>()};
  if (operation.takes("masked_rows") && !row["details"].contains("grade"))
    options.choices["masked_rows"] = "nan";
  // A suspect that is a function stayed in Python.
  options.choices.erase("suspects");
  const Json suspects = params.value("suspects", Json::object());
  for (const auto& [name, text] : suspects.items()) {
    if (!text.is_null()) options.choices["suspects"][name] = text;
  }
  // A record cannot lift the limits of the machine that checks it.
  options.choices.erase("work_limit");
  if (options.choices.value("memory", u64{0}) > judge::default_memory) options.choices.erase("memory");
  std::vector<std::string> arguments = arguments_in(params);
  arguments.push_back(row["subject"]);
  options.inputs = verifier.load(row, arguments, cli::as_table(verifier.reading(), 64));
  options.outputs = {options.inputs.back()};
  options.inputs.pop_back();
  for (size_t i = 0; i < options.inputs.size(); ++i)
    options.labels.push_back(row["details"]["inputs"][i].value("label", ""));
  Settings settings = verifier.settings_of(row);
  settings.format.reset();
  Row fresh = judge::run(options, settings).rows[0];
  if (params.contains("suspects")) fresh.params["suspects"] = suspects;
  return fresh;
}

// A limit comes from replays in binary64, whose last bits differ between libraries, and now and then steer
// the noise another way. So does the choice of the element that is nearest to its limit.
constexpr double limit_tolerance = 0.25;

// An estimated truth has the errors of one binary64 evaluation, about 2^-29 of an ULP of f32 for each step.
constexpr double estimate_tolerance = 1e-3;

// Errors are checked exactly, and so is the verdict, unless it is within the tolerance of its limit.
void expect_judged(const Json& row, const Row& fresh, Verifier& verifier) {
  const Json right = as_json(fresh);
  const Json& details = row["details"];
  const auto expect = [&](std::initializer_list<const char*> paths, double tolerance = 1e-14) {
    for (const std::string path : paths) {
      const Json::json_pointer place("/" + path);
      std::string field = path;
      std::ranges::replace(field, '/', '.');
      if (row.contains(place)) verifier.expect_same(field, row[place], right.value(place, Json()), tolerance);
    }
  };
  ++verifier.reruns;
  expect({"format", "count", "special_mismatches", "details/shape", "details/status", "details/not_finite",
          "details/blocks"});
  expect({"details/relative_l2"}, estimate_tolerance);
  const auto is_decided = [](const Json& of) {
    return of["undecided"] == 0 && of["details"].value("truth", "proven") == "proven";
  };
  const auto is_exact = [](const Json& of) {
    return of["worst"].is_null() || !of["worst"]["exact"].is_null();
  };
  if (is_decided(row) && is_decided(right)) {
    expect({"misrounded", "max_steps", "flushed", "wrong_zero_signs"});
    const bool exact = is_exact(row) && is_exact(right);
    expect({"max_ulp", "max_abs"}, exact ? 1e-9 : estimate_tolerance);
    if (exact) expect({"worst", "details/condition"}, 1e-9);
    expect({"mean_ulp", "details/median_ulp"}, estimate_tolerance);
  } else {
    expect({"max_abs"}, estimate_tolerance);
    ++verifier.unchecked["the ULP figures, since the truth of some elements is only estimated"];
  }
  const bool own_bounds = row["bounds"].at(0)["measure"] != "share";
  if (own_bounds || details.contains("status")) expect({"verdict"});
  if (details.contains("status")) return;
  if (!details.contains("grade")) {
    ++verifier.unchecked["the limits and the causes, which rest on an earlier error model"];
    return;
  }
  if (details.contains("systematic") &&
      std::ranges::any_of(row["params"].value("suspects", Json()), &Json::is_null)) {
    ++verifier.unchecked["the systematic error, which a suspect in Python may have shown"];
    return;
  }
  expect({"details/honest_share", "details/proven_share", "bounds/0/observed", "bounds/1/observed"},
         limit_tolerance);
  const double share = figure_value(details["honest_share"]);
  if (magnitude(share - 1) <= limit_tolerance && details["grade"] != "rounded") return;
  expect({"verdict", "details/diagnosis", "details/masked_rows", "details/tolerance/audit",
          "details/tolerance/outside"});
  if (details["grade"] == "rounded" || right["details"]["grade"] == "rounded") expect({"details/grade"});
  if (!details.value("causes", Json()).empty() && details["causes"][0]["kind"] != "suspect")
    expect({"details/causes/0/kind", "details/causes/0/step"});
  expect({"details/accumulation"});
  // A later version may know more recipes than the record's did.
  const Json& matches = right["details"]["matches"];
  for (const Json& match : details["matches"]) {
    if (match["kind"] != "bits") continue;
    const auto same =
        std::ranges::find_if(matches, [&](const Json& own) { return own["name"] == match["name"]; });
    verifier.expect_same("details.matches", match, same == matches.end() ? Json() : *same);
  }
}

void expect_compared(const Json& recorded, const Row& fresh, Verifier& verifier) {
  Json row = recorded;
  if (const Json::json_pointer place("/details/tolerance");
      row.contains(place) && !row[place].contains("against")) {
    for (const char* advice : {"rtol", "atol", "margin", "honest", "needed", "separable", "unseparated"})
      row[place].erase(advice);
    ++verifier.unchecked["the suggested tolerance, which follows an earlier rule"];
  }
  verifier.expect_rerun(row, fresh);
}

}  // namespace

void verify_judge(const RecordedRows& rows, Verifier& verifier) {
  RecordedRows provable;
  for (const Json& row : rows) {
    if (row["details"].contains("opaque")) {
      ++verifier.unchecked["the truth, since only PyTorch can evaluate one of its steps"];
    } else {
      provable.push_back(row);
    }
  }
  verify_reruns(provable, verifier, std::bind_front(judge_again, std::ref(verifier)), expect_judged);
}

void verify_compare(const RecordedRows& rows, Verifier& verifier) {
  // The tensors of two archives share one reading of their headers.
  std::optional<cli::ComparedFiles> files;
  Json opened;
  const auto rerun = [&](const Json& row) {
    Json params = row["params"];
    params.erase("hash");
    read::Options reading = verifier.reading();
    reading.untyped = format_of_row(row["details"].at("inputs").at(0));
    reading.untyped_is_named = true;
    compare::Options options{.tolerance = tolerance_in(params)};
    if (params.contains("shape")) options.shape = params["shape"].get<Extents>();
    if (verifier.of_tensors()) {
      const std::vector<Input> sides = verifier.load(row, {row["subject"], params.at("input")}, reading);
      return compare::run({sides[0]}, {sides[1]}, options, verifier.settings_of(row)).rows.at(0);
    }
    const bool archives = params.contains("got");
    if (!archives || params != opened)
      files.emplace(params.value("got", row["subject"]), params.at("input"), reading, options);
    opened = params;
    return archives ? files.value().tensor_row(row["subject"], verifier.settings_of(row))
                    : files.value().run(verifier.settings_of(row)).rows.at(0);
  };
  verify_reruns(rows, verifier, rerun, expect_compared);
}

}  // namespace ulplab
