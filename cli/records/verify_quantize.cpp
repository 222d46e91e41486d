// Its bits are the same on both devices, so the whole record is made again.
#include "cli/quantize_inputs.hpp"
#include "cli/records/verify.hpp"

namespace ulplab {
namespace {

quantize::Options quantize_options(const Json& row, const Verifier& verifier) {
  const Json& asked = verifier.options();
  quantize::Options options{.schemes = asked.at("to"),
                            .rules = asked.at("rules"),
                            .transpose = asked.at("transpose"),
                            .allowed = asked.at("allow")};
  const read::Options reading = cli::as_table(verifier.reading(), 16);
  if (row["params"].contains("checkpoint")) {
    cli::load_for_quantize(row["params"]["checkpoint"], reading, options);
    return options;
  }
  const std::map<std::string, std::optional<Input>*> places{{"ARRAY", &options.array},
                                                            {"--activations", &options.activations},
                                                            {"--got", &options.codes},
                                                            {"--got-scales", &options.scales},
                                                            {"--got-global-scale", &options.global_scale}};
  const Json& inputs = row["details"].at("inputs");
  for (size_t k = 0; Input& input : verifier.load(row, arguments_in(row["params"]), reading)) {
    const auto place = places.find(inputs.at(k++).value("label", ""));
    if (place == places.end()) throw InputError("an input has a label that quantize does not know");
    *place->second = std::move(input);
  }
  if (options.array && options.array->reading.raw) options.shape = inputs[0].at("shape").get<Extents>();
  return options;
}

}  // namespace

void verify_quantize(const RecordedRows& rows, Verifier& verifier) {
  const bool of_checkpoint = !rows.empty() && rows[0]["params"].contains("checkpoint");
  if (of_checkpoint && verifier.of_tensors()) {
    verifier.unchecked["the figures of a checkpoint that was no file"] = rows.size();
    return;
  }
  const auto remake = [&](const Json& first) -> Remade {
    Settings settings = verifier.settings_of(first);
    const Json format = verifier.options().value("format", Json());
    settings.format =
        format.is_null() ? std::nullopt : std::optional(format_named(format.get<std::string>()));
    const std::vector<Row> fresh = quantize::run(quantize_options(first, verifier), settings).rows;
    return {fresh[0].params, [&verifier, fresh](const Json& row) {
              const auto same = std::ranges::find_if(fresh, [&](const Row& other) {
                return row["subject"] == other.subject &&
                       row["params"].value("rule", "") == other.params.value("rule", "");
              });
              verifier.expect(same != fresh.end(), "the options give no such row");
              if (same != fresh.end()) verifier.expect_rerun(row, *same);
            }};
  };
  // A row's pass over a value is about a quarter of a rerun's.
  const auto size = [&](const Json& row) {
    return row["count"].get<double>() * static_cast<double>(rows.size()) / 4;
  };
  verify_by_input(rows, {size, remake}, verifier);
}

}  // namespace ulplab
