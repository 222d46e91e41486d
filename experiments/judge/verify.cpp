#include "experiments/records/verify.hpp"

#include "experiments/arrays/recorded.hpp"
#include "experiments/judge/arguments.hpp"
#include "lab/names.hpp"

namespace ulplab::judge {

void verify(const Json& record, Audit& audit) {
  for (const Json& row : record["rows"]) {
    const Json& params = row["params"];
    Options options{.operation = params.at("op"),
                    .outputs = {row["subject"]},
                    .shapes = params.value("shapes", std::vector<Extents>{}),
                    .tolerance = tolerance_in(params),
                    .reading = audit.reading};
    if (row["verdict"] == "skipped") continue;
    options.recorded_format =
        format_named(row["details"].at("inputs").back().at("format").get<std::string>());
    const Json& inputs = row["details"]["inputs"];
    if (std::ranges::all_of(inputs, [](const Json& input) { return input.at("format") == "f64"; }))
      options.reading.untyped = f64;
    std::vector<std::string> arguments = options.outputs;
    for (const auto& [name, hash] : input_keys) {
      if (params.contains(name)) arguments.push_back(options.inputs.emplace_back(params[name]));
    }
    for (const auto& [key, value] : choose_from("operation", options.operation, operations()).choices.items())
      options.choices[key] = params.value(key, value);
    verify_from_files(record, row, arguments, audit,
                      [&](const Settings& settings) { return run(options, settings).rows[0]; });
  }
}

}  // namespace ulplab::judge
