#include "experiments/records/verify.hpp"

#include "experiments/matmul/bounds.hpp"
#include "experiments/matmul/edges.hpp"
#include "experiments/matmul/judge.hpp"
#include "experiments/matmul/matmul.hpp"
#include "experiments/matmul/probe.hpp"
#include "lab/names.hpp"

namespace ulplab::matmul {
namespace {

Options options_of(const Json& row, const Audit& audit) {
  const Json& params = row["params"];
  Options options{.transpose_a = params.contains("transpose_a"),
                  .transpose_b = params.contains("transpose_b"),
                  .reading = audit.reading,
                  .modes = {row["subject"]}};
  if (params.contains("c")) options.start = params["c"];
  if (params.contains("gen") || params.contains("raw")) options.k = {params.at("k").get<u64>()};
  if (params.contains("gen")) {
    options.generators = {params["gen"]};
    options.m = {params.at("m").get<u64>()};
    options.n = {params.at("n").get<u64>()};
  } else {
    options.arrays = {params.at("input"), params.at("input2")};
  }
  return options;
}

double extent(const Json& params, const char* key) { return params.at(key).get<double>(); }

// A probe that says it met the model must have the model's findings, and its bits at every edge case.
void verify_probe(const Json& record, const Json& row, Audit& audit) {
  const Mode& mode = choose_from("mode", row.value("subject", ""), modes);
  if (mode.method != Method::model && row["verdict"] != "pass") {
    ++audit.unchecked["the findings on a unit that has no model"];
    return;
  }
  const Unit unit = h100_unit(mode.input);
  const BlackBox model = [&](const Operands& operands) { return simulate(unit, operands); };
  audit.expect_same("details", row["details"], probe(model, mode.input).findings);
  const size_t side = edge_side(!record["environment"].value("cuda", Json()).is_null());
  audit.expect_same("count", row["count"], side * side);
  ++audit.reruns;
  if (side * side > audit.limit) {
    ++audit.unchecked["the edge cases of a probe past --limit"];
    return;
  }
  Array results = model(edge_cases(mode.input, side, record["environment"]["seed"]));
  audit.expect_same("details", row["details"], {{"unexplained", 0}, {"result_hash", result_hash(results)}});
}

void verify_row(const Json& record, const Json& row, const Problem& problem, Audit& audit) {
  const Options options = options_of(row, audit);
  const Mode mode = chosen_modes(options)[0];
  const Operands& operands = problem.operands;
  const Json& params = row["params"];
  const bool small = extent(params, "m") * extent(params, "n") * extent(params, "k") <=
                     16 * static_cast<double>(audit.limit);
  if (!mode.gpu_only() && small) {
    audit.expect_rerun(row, measure(problem, options, settings_of(record, row))[0]);
    return;
  }
  ++audit.unchecked[mode.gpu_only() ? "the bits, counts and shares of cuBLAS and of the instructions"
                                    : "the bits, counts and shares of a product past --limit"];
  audit.expect_same("count", row["count"], operands.m() * operands.n());
  audit.expect_witnesses(row, [&](const Json& witness, double got) {
    if (witness.at("index").get<u64>() >= operands.m() * operands.n())
      throw InputError("an index lies past the product's end");
    return exact_element(operands, witness["index"])
        .decide(got, format_of_row(row), reference::Depth::figures);
  });
  audit.expect(!(recorded_figure(row["details"].at("median_ulp")) > recorded_figure(row["max_ulp_upper"])),
               "median_ulp is above max_ulp");
  const double limit = accumulation_limit(working_in(mode, problem.format), operands.k()).share;
  if (limit < 1 && settings_of(record, row).user_bounds().empty())
    audit.expect_same("its bound's limit", row["bounds"].empty() ? Json() : row["bounds"][0]["limit"], limit);
}

}  // namespace

void verify(const Json& record, Audit& audit) {
  if (!record["rows"].empty() && record["rows"][0]["params"].contains("probe")) {
    for (const Json& row : record["rows"]) {
      audit.enter(row);
      if (row["verdict"] != "skipped") verify_probe(record, row, audit);
    }
    return;
  }
  const auto remake = [&](const Json& first) -> Remade {
    Settings settings = settings_of(record, first);
    settings.format = format_named(first["params"].at("stored").get<std::string>());
    // Without --format each file kept its own type.
    if (std::ranges::none_of(
            record["command"],
            [](const Json& word) { return word.get<std::string>().starts_with("--format"); }) &&
        !record["command"].empty())
      settings.format.reset();
    const auto problem = std::make_shared<Problem>(first_problem(options_of(first, audit), settings));
    Json params = problem->provenance.params;
    params.update({{"m", problem->operands.m()}, {"n", problem->operands.n()}, {"k", problem->operands.k()}});
    return {params, [&, problem](const Json& row) { verify_row(record, row, *problem, audit); }};
  };
  verify_by_input(
      record,
      [](const Json& params) {
        return (extent(params, "m") + extent(params, "n")) * extent(params, "k") / 4;
      },
      remake, audit);
}

}  // namespace ulplab::matmul
