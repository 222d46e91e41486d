#include "cli/records/verify.hpp"
#include "experiments/matmul/bounds.hpp"
#include "experiments/matmul/edges.hpp"
#include "experiments/matmul/matmul.hpp"
#include "experiments/matmul/probe.hpp"
#include "experiments/matmul/true_product.hpp"
#include "lab/names.hpp"

namespace ulplab::matmul {
namespace {

Options options_of(const Json& row) {
  const Json& params = row["params"];
  Options options{.transpose_a = params.contains("transpose_a"),
                  .transpose_b = params.contains("transpose_b"),
                  .modes = {row["subject"]}};

  if (params.contains("gen") || params.contains("raw")) options.k = {params.at("k").get<u64>()};
  if (params.contains("gen")) {
    options.generators = {params["gen"]};
    options.m = {params.at("m").get<u64>()};
    options.n = {params.at("n").get<u64>()};
  }
  return options;
}

double extent(const Json& params, const char* key) { return params.at(key).get<double>(); }

// A probe that says it met the model must have the model's findings, and its bits at every edge case.
void verify_probe(const Json& row, Verifier& verifier) {
  const Mode& mode = choose_from("mode", row.value("subject", ""), modes);
  if (mode.method != Method::model && row["verdict"] != "pass") {
    ++verifier.unchecked["the findings on a unit that has no model"];
    return;
  }
  const Unit unit = mode.unit();
  const BlackBox model = [&](const Operands& operands) { return simulate(unit, operands); };
  verifier.expect_same("details", row["details"], probe(model, mode.input).findings);
  const size_t side = edge_side(verifier.on_gpu());
  verifier.expect_same("count", row["count"], side * side);
  ++verifier.reruns;
  if (side * side > verifier.limit) {
    ++verifier.unchecked["the edge cases of a probe past --limit"];
    return;
  }
  const Array results = model(edge_cases(mode.input, side, verifier.settings_of(row).seed));
  verifier.expect_same("details", row["details"], {{"result_hash", hash_text(results.result_hash())}});
  // The probes fit one block of aligned products, which such a unit is not.
  if (!unit.widens) verifier.expect_same("details", row["details"], {{"unexplained", 0}});
}

void verify_row(const Json& row, const Problem& problem, Verifier& verifier) {
  const Options options = options_of(row);
  const Mode mode = chosen_modes(options)[0];
  const Operands& operands = problem.operands;
  const Json& params = row["params"];
  const bool small = extent(params, "m") * extent(params, "n") * extent(params, "k") <=
                     16 * static_cast<double>(verifier.limit);
  if (!mode.gpu_only() && small) {
    verifier.expect_rerun(row, rows_for(problem, options, verifier.settings_of(row))[0]);
    return;
  }
  ++verifier.unchecked[mode.gpu_only() ? "the bits, counts and shares of cuBLAS and of the instructions"
                                       : "the bits, counts and shares of a product past --limit"];
  verifier.expect_same("count", row["count"], operands.m() * operands.n());
  verifier.expect_witnesses(row, [&](const Json& witness, double got) {
    if (witness.at("index").get<u64>() >= operands.m() * operands.n())
      throw InputError("an index lies past the product's end");
    return exact_element(operands, witness["index"])
        .decide(got, format_of_row(row), reference::Depth::figures);
  });
  verifier.expect(!(recorded_figure(row["details"].at("median_ulp")) > recorded_figure(row["max_ulp_upper"])),
                  "median_ulp is above max_ulp");
  const double limit = accumulation_limit(working_in(mode, problem.format), operands.k()).share;
  if (limit < 1 && verifier.settings_of(row).user_bounds().empty())
    verifier.expect_same("its bound's limit", row["bounds"].empty() ? Json() : row["bounds"][0]["limit"],
                         limit);
}

}  // namespace
}  // namespace ulplab::matmul

void ulplab::verify_matmul(const RecordedRows& rows, Verifier& verifier) {
  using namespace matmul;
  if (!rows.empty() && rows[0]["params"].contains("probe")) {
    for (const Json& row : rows) {
      verifier.enter(row);
      verify_probe(row, verifier);
    }
    return;
  }
  const auto remake = [&](const Json& first) -> Remade {
    Settings settings = verifier.settings_of(first);
    settings.format = format_named(first["params"].at("stored").get<std::string>());
    Options options = matmul::options_of(first);
    options.arrays =
        verifier.load(first, arguments_in(first["params"]), cli::as_table(verifier.reading(), 24));
    if (first["params"].contains("c")) {
      options.start = options.arrays.back();
      options.arrays.pop_back();
    }
    // Each file has its own format.
    if (!options.arrays.empty()) settings.format.reset();
    const auto problem = std::make_shared<Problem>(first_problem(options, settings));
    Json params = problem->provenance.params;
    params.update({{"m", problem->operands.m()}, {"n", problem->operands.n()}, {"k", problem->operands.k()}});
    return {params, [&, problem](const Json& row) { verify_row(row, *problem, verifier); }};
  };
  verify_by_input(rows,
                  {[](const Json& row) {
                     return (extent(row["params"], "m") + extent(row["params"], "n")) *
                            extent(row["params"], "k") / 4;
                   },
                   remake},
                  verifier);
}
