#include "cli/records/verify.hpp"
#include "experiments/lu/lu.hpp"
#include "kernels/lu/strategies.hpp"
#include "lab/names.hpp"

namespace ulplab::lu {
namespace {

Options options_of(const Json& row) {
  const Json& params = row["params"];
  Options options{.strategies = {row["subject"]},
                  .trials = params.value("trial", u64{1}),
                  .refine = params.value("refine", u64{0}),
                  .trace = row["details"].contains("trace")};

  if (params.contains("gen")) {
    options.generators = {params["gen"]};
    options.sizes = {params.at("n").get<u64>()};
  }
  if (params.contains("cond")) options.conditions = {params["cond"].get<double>()};
  return options;
}

void verify_row(const Json& row, const TrueSolution& truth, Verifier& verifier) {
  const System& system = truth.system();
  const Options options = options_of(row);
  const Strategy& strategy = choose_from("strategy", options.strategies[0], strategies);
  if (options.refine > refinement_limit || (options.trace && system.n() > trace_limit))
    throw InputError("a row has more refinements or a longer trace than lu makes");
  if (!strategy.library) {
    // On its own a strategy always has a bound, and among others it may have had none.
    Record rerun;
    add_rows(truth, options, verifier.settings_of(row), rerun);
    Row& fresh = rerun.rows[0];
    if (strategy.pivoting == Pivoting::none && row["bounds"].empty() && !truth.singular())
      fresh.bounds.clear();
    verifier.expect_rerun(row, fresh);
    return;
  }
  ++verifier.unchecked["the bits, growth, pivots and normwise errors of cusolver, whose order is its own"];
  verifier.expect_same("details", row["details"], truth.json());
  verifier.expect((row["details"].at("status") == "singular") == truth.singular(),
                  "its status and the rank disagree");
  if (truth.singular()) return;
  verifier.expect_witnesses(row, [&](const Json& witness, double got) {
    if (witness.at("index").get<u64>() >= system.n())
      throw InputError("an index lies past the solution's end");
    return truth.solution()
        .decide(witness["index"], got, system.a.format(), reference::Depth::figures)
        .decision;
  });
}

}  // namespace
}  // namespace ulplab::lu

void ulplab::verify_lu(const RecordedRows& rows, Verifier& verifier) {
  using namespace lu;
  const auto remake = [&](const Json& first) -> Remade {
    const Settings settings = verifier.settings_of(first);
    Options options = lu::options_of(first);
    const Json& asked = first["params"];
    read::Options reading = verifier.reading();
    reading.check_shape = [](const Extents& shape) { check_order(std::ranges::max(shape), f32); };
    const std::vector<std::string> arguments = arguments_in(asked);
    if (asked.contains("rhs")) options.rhs = verifier.load(first, {arguments.back()}, reading)[0];
    reading.whole_table = true;
    if (asked.contains("input")) options.matrix = verifier.load(first, {arguments[0]}, reading)[0];
    const auto system = std::make_shared<System>(last_system(options, settings));
    Json params = system->provenance.params;
    params["n"] = system->n();
    // The truth waits until the input is known to be the same.
    return {params, [&, system, seed = settings.seed,
                     truth = std::shared_ptr<TrueSolution>()](const Json& row) mutable {
              if (!truth) truth = std::make_shared<TrueSolution>(*system, seed, verifier.progress);
              verify_row(row, *truth, verifier);
            }};
  };
  verify_by_input(rows,
                  {[](const Json& row) { return std::pow(row["params"].at("n").get<double>(), 2); }, remake},
                  verifier);
}
