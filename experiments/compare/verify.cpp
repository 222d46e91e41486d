#include "experiments/records/verify.hpp"

#include "experiments/arrays/recorded.hpp"
#include "experiments/compare/compare.hpp"

namespace ulplab::compare {

void verify(const Json& record, Audit& audit) {
  for (const Json& row : record["rows"]) {
    const Json& params = row["params"];
    Options options{.got = params.value("got", row["subject"]),
                    .want = params.at("input"),
                    .tolerance = tolerance_in(params),
                    .reading = audit.reading};
    if (params.contains("got")) options.tensor = row["subject"];
    if (params.contains("shape")) options.shape = params["shape"].get<Extents>();
    verify_from_files(record, row, {options.got, options.want}, audit,
                      [&](const Settings& settings) { return run(options, settings).rows[0]; });
  }
}

}  // namespace ulplab::compare
