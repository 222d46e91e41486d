#include "experiments/records/verify.hpp"

#include "experiments/lu/lu.hpp"
#include "kernels/lu/strategies.hpp"
#include "lab/names.hpp"

namespace ulplab::lu {
namespace {

Options options_of(const Json& row, const Audit& audit) {
  const Json& params = row["params"];
  Options options{.reading = audit.reading,
                  .strategies = {row["subject"]},
                  .trials = params.value("trial", u64{1}),
                  .refine = params.value("refine", u64{0}),
                  .trace = row["details"].contains("trace")};
  if (params.contains("input")) options.matrix = params["input"];
  if (params.contains("rhs")) options.rhs = params["rhs"];
  if (params.contains("gen")) {
    options.generators = {params["gen"]};
    options.sizes = {params.at("n").get<u64>()};
  }
  if (params.contains("cond")) options.conditions = {params["cond"].get<double>()};
  return options;
}

void verify_row(const Json& record, const Json& row, const System& system, const Judge& judge, Audit& audit) {
  const Options options = options_of(row, audit);
  const Strategy& strategy = choose_from("strategy", options.strategies[0], strategies);
  if (options.refine > refinement_limit || (options.trace && system.n() > trace_limit))
    throw InputError("a row has more refinements or a longer trace than lu makes");
  if (!strategy.library) {
    // On its own a strategy always has a bound, and among others it may have had none.
    Row fresh = measure(system, judge, options, settings_of(record, row))[0];
    if (strategy.pivoting == Pivoting::none && row["bounds"].empty() && !judge.singular())
      fresh.bounds.clear();
    audit.expect_rerun(row, fresh);
    return;
  }
  ++audit.unchecked["the bits, growth, pivots and normwise errors of cusolver, whose order is its own"];
  audit.expect_same("details", row["details"], judge.facts());
  audit.expect((row["details"].at("status") == "singular") == judge.singular(),
               "its status and the rank disagree");
  if (judge.singular()) return;
  audit.expect_witnesses(row, [&](const Json& witness, double got) {
    if (witness.at("index").get<u64>() >= system.n())
      throw InputError("an index lies past the solution's end");
    return judge.decide(witness["index"], got);
  });
}

}  // namespace

void verify(const Json& record, Audit& audit) {
  const auto remake = [&](const Json& first) -> Remade {
    const Settings settings = settings_of(record, first);
    const auto system = std::make_shared<System>(last_system(options_of(first, audit), settings));
    Json params = system->provenance.params;
    params["n"] = system->n();
    // The truth waits until the input is known to be the same.
    return {params,
            [&, system, seed = settings.seed, judge = std::shared_ptr<Judge>()](const Json& row) mutable {
              if (!judge) judge = std::make_shared<Judge>(*system, seed, audit.progress);
              verify_row(record, row, *system, *judge, audit);
            }};
  };
  verify_by_input(
      record, [](const Json& params) { return std::pow(params.at("n").get<double>(), 2); }, remake, audit);
}

}  // namespace ulplab::lu
