#include "cli/records/verify.hpp"
#include "experiments/sum/choices.hpp"
#include "experiments/sum/sum.hpp"
#include "lab/names.hpp"

namespace ulplab::sum {
namespace {

Options options_of(const Json& row) {
  const Json& params = row["params"];
  Options options{.operation = params.at("op"),
                  .algorithms = {row["subject"]},
                  .repeat = params.value("repeat", u64{1}),
                  .shuffle = params.value("shuffle", u64{0})};

  if (params.contains("gen")) {
    options.generators = {params["gen"]};
    options.sizes = {params.at("n").get<u64>()};
  }
  if (params.contains("cond")) options.conditions = {params["cond"].get<double>()};
  if (params.contains("accumulate"))
    options.accumulate = format_named(params["accumulate"].get<std::string>(), formats);
  return options;
}

// The sort is most of the work, so the algorithms that share one are rerun together, and wait here for their
// rows.
using Reruns = std::map<std::string, Row>;

Row rerun(const Json& row, const Problem& problem, Options options, const Settings& settings,
          Reruns& waiting) {
  const Sort sort = chosen_algorithms(problem.operation, options.algorithms)[0].sort;

  if (sort == Sort::none) return rows_for(problem, options, settings)[0];
  const Json& asked = row["params"];
  if (!waiting.contains(options.algorithms[0] + asked.dump())) {
    options.algorithms.clear();
    for (const Algorithm& other : algorithms) {
      if (other.sort == sort) options.algorithms.emplace_back(other.name);
    }
    for (const Row& fresh : rows_for(problem, options, settings))
      waiting[fresh.subject + asked.dump()] = fresh;
  }
  return waiting.at(row["subject"].get<std::string>() + asked.dump());
}

void verify_row(const Json& row, const Problem& problem, Reruns& waiting, Verifier& verifier) {
  const Options options = options_of(row);
  const Algorithm algorithm = chosen_algorithms(problem.operation, options.algorithms)[0];
  const auto work = static_cast<double>(std::max<size_t>(problem.x.size(), 16)) *
                    static_cast<double>(options.repeat) *
                    static_cast<double>(std::max<u64>(options.shuffle, 1));
  if (!algorithm.gpu_only() && work <= static_cast<double>(verifier.limit)) {
    verifier.expect_rerun(row, rerun(row, problem, options, verifier.settings_of(row), waiting));
    return;
  }
  ++verifier.unchecked[algorithm.gpu_only()
                           ? "the bits and spread of atomic and cub, whose order is the GPU's own"
                           : "the bits of a run past --limit"];
  verifier.expect_witnesses(row, [&](const Json& witness, double got) {
    const u64 index = witness.value("index", u64{0});
    if (index >= problem.x.size() && witness.contains("index"))
      throw InputError("an index lies past the array's end");
    const reference::Exact truth =
        witness.contains("index") ? reference::total(problem.x, nullptr, 0, index + 1).sum : problem.truth;
    return truth.decide(got, problem.x.format(), reference::Depth::figures);
  });
  verifier.expect_same("details.condition", row["details"].at("condition"), figure(problem.condition));
  if (problem.operation != Operation::scan && !algorithm.is_exact() && problem.finite &&
      verifier.settings_of(row).user_bounds().empty()) {
    const Format format = problem.x.format();
    const double limit = proven_bound(algorithm.method, problem.operation == Operation::mean, problem.facts,
                                      accumulator_for(format, options.accumulate), format);
    verifier.expect(!row["bounds"].empty() || !is_finite(limit), "it lacks its proven bound");
    if (!row["bounds"].empty() && !row["max_ulp"].is_null())
      verifier.expect_same("a bound's limit", row["bounds"][0]["limit"], figure(limit));
  }
  if (row["count"] == 1 && !row["max_ulp"].is_null()) {
    verifier.expect_same("max_abs", row["max_abs"], row["worst"].at("abs"));
    verifier.expect_same("max_steps", row["max_steps"], row["worst"].at("steps"));
  }
}

}  // namespace
}  // namespace ulplab::sum

void ulplab::verify_sum(const RecordedRows& rows, Verifier& verifier) {
  using namespace sum;
  const auto remake = [&](const Json& first) -> Remade {
    Options options = sum::options_of(first);
    options.arrays = verifier.load(first, arguments_in(first["params"]), verifier.reading());
    const auto problem = std::make_shared<Problem>(first_problem(options, verifier.settings_of(first)));
    Json params = problem->provenance.params;
    params["n"] = problem->x.size();
    return {params, [&, problem, waiting = Reruns()](const Json& row) mutable {
              verify_row(row, *problem, waiting, verifier);
            }};
  };
  verify_by_input(rows, {[](const Json& row) { return row["params"].at("n").get<double>() / 16; }, remake},
                  verifier);
}
