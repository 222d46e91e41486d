#include "experiments/records/verify.hpp"

#include "experiments/arrays/recorded.hpp"
#include "experiments/compare/compare.hpp"
#include "lab/names.hpp"

namespace ulplab::compare {

void verify(const Json& record, Audit& audit) {
  // The tensors of two archives share one reading of their headers.
  std::optional<Comparison> archives;
  Json opened;
  for (const Json& row : record["rows"]) {
    if (row["verdict"] == "skipped") continue;
    const Json& params = row["params"];
    Options options{.got = params.value("got", row["subject"]),
                    .want = params.at("input"),
                    .tolerance = tolerance_in(params),
                    .reading = audit.reading};
    if (params.contains("shape")) options.shape = params["shape"].get<Extents>();
    options.recorded_format = format_named(row["details"].at("inputs").at(0).at("format").get<std::string>());
    verify_from_files(record, row, {options.got, options.want}, audit, [&](const Settings& settings) {
      if (!params.contains("got")) return Comparison(options, settings.format).only_row(settings);
      Json question = params;
      question.erase("hash");
      if (question != opened) archives.emplace(options, settings.format);
      opened = question;
      return archives.value().tensor_row(row["subject"], settings);
    });
  }
}

}  // namespace ulplab::compare
