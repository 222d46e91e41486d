// The rows of judge and compare, each of which is made again whole.
#include "cli/archives.hpp"
#include "cli/records/verify.hpp"
#include "experiments/judge/judge.hpp"

namespace ulplab {
namespace {

std::optional<Tolerance> tolerance_in(const Json& params) {
  if (!params.contains("rtol")) return std::nullopt;
  return Tolerance{figure_value(params["rtol"]), figure_value(params.at("atol"))};
}

void verify_reruns(const RecordedRows& rows, Verifier& verifier,
                   const std::function<Row(const Json& row)>& rerun) {
  const auto size = [](const Json& row) {
    u64 most = 0;
    for (const Json& input : row["details"].at("inputs")) most = std::max(most, count_of(input.at("shape")));
    return static_cast<double>(most);
  };
  const auto remake = [&](const Json& row) {
    const Row fresh = rerun(row);
    Remade remade{fresh.params, [&, fresh](const Json& recorded) {
                    verifier.expect_same("params", recorded["params"], fresh.params);
                    verifier.expect_rerun(recorded, fresh);
                  }};
    remade.marks["result_hash"] = fresh.details.value("result_hash", Json());
    return remade;
  };
  verify_by_input(rows,
                  {size, remake,
                   [](const Json& row) -> std::string { return row["params"].value("got", row["subject"]); }},
                  verifier);
}

}  // namespace

void verify_judge(const RecordedRows& rows, Verifier& verifier) {
  verify_reruns(rows, verifier, [&](const Json& row) {
    const Json& params = row["params"];
    judge::Options options{.operation = params.at("op"),
                           .shapes = params.value("shapes", std::vector<Extents>{}),
                           .tolerance = tolerance_in(params)};
    for (const auto& [key, value] :
         choose_from("operation", options.operation, judge::operations()).choices.items())
      options.choices[key] = params.value(key, value);
    std::vector<std::string> arguments = arguments_in(params);
    arguments.push_back(row["subject"]);
    options.inputs = verifier.load(row, arguments, cli::as_table(verifier.reading(), 64));
    options.outputs = {options.inputs.back()};
    options.inputs.pop_back();
    Settings settings = verifier.settings_of(row);
    settings.format.reset();
    return judge::run(options, settings).rows[0];
  });
}

void verify_compare(const RecordedRows& rows, Verifier& verifier) {
  // The tensors of two archives share one reading of their headers.
  std::optional<cli::ComparedFiles> files;
  Json opened;
  verify_reruns(rows, verifier, [&](const Json& row) {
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
  });
}

}  // namespace ulplab
