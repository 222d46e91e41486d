#include "cli/records/verify.hpp"

namespace ulplab {

void verify_blame(const Json& record, Verifier& verifier) {
  const Json& blame = record.at("blame");
  verifier.unchecked["the errors and their shares, which need the model"] = record["rows"].size();
  if (!blame.contains("sum") || !blame["sum"]["shares"].is_number()) return;
  const double sum = blame["sum"]["shares"];
  const double slack = 1e-9 * figure_value(blame["sum"].at("magnitudes"));
  const auto expect_sum = [&](const char* name, const Json& entries, const char* share) {
    double total = 0;
    double last = infinity();
    bool descends = true;
    for (const Json& entry : entries) {
      const double own = figure_value(entry.at(Json::json_pointer(share)));
      total += own;
      descends &= own <= std::exchange(last, own) || blame.at("not_finite").is_object();
    }
    verifier.expect(magnitude(total - sum) <= slack,
                    fmt::format("the shares of the {} do not add to blame.sum.shares", name));
    verifier.expect(descends, fmt::format("the {} are not in the order of their shares", name));
  };
  expect_sum("rows", record["rows"], "/details/share");
  expect_sum("modules", blame.at("modules"), "/share");
  expect_sum("folded steps", blame.at("folded"), "/share");
  verifier.expect(
      blame["sum"].at("adds_up") == (magnitude(sum - 1) <= figure_value(blame["sum"].at("tolerance"))),
      "blame.sum.adds_up does not follow from the shares");
}

}  // namespace ulplab
