#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "cli/output_file.hpp"
#include "cli/records/diff.hpp"
#include "report/record_text.hpp"
#include "report/table.hpp"

namespace ulplab::cli {
namespace {

std::string plain_text(const Json& value) {
  if (value.is_null()) return "none";
  return printable(value.is_string() ? value.get<std::string>() : value.dump());
}

// With as many digits as it takes to tell the two apart.
std::string change_text(const Json& change) {
  const Json& before = change["old"];
  const Json& after = change["new"];
  int digits = 4;
  const bool numbers = before.is_number() && after.is_number() && !(before < 0 || after < 0);
  while (numbers && digits < 17 && report::figure_text(before, digits) == report::figure_text(after, digits))
    ++digits;
  return fmt::format("{} {} -> {}", plain_text(change["field"]),
                     numbers ? report::figure_text(before, digits) : plain_text(before),
                     numbers ? report::figure_text(after, digits) : plain_text(after));
}

std::string row_change_text(const Json& row) {
  std::vector<std::string> directed;
  std::vector<std::string> others;
  for (const Json& measure : row.value("measures", Json::array())) {
    (measure["direction"] != 0 || measure["field"] == "verdict" || measure["field"] == "bounds" ? directed
                                                                                                : others)
        .push_back(change_text(measure));
  }
  if (directed.empty()) directed = others;
  return fmt::format("  {} {}{}{}\n", plain_text(row["experiment"]), row.value("name", ""),
                     directed.empty() ? fmt::format(" ({})", plain_text(row["verdict"])) : ": ",
                     fmt::join(directed, ", "));
}

// A row that changes its format or its input has a new identity, and must not escape by that.
bool is_regression(const Json& row) {
  return row["change"] == "worse" || (row["change"] == "appeared" && row["verdict"] == "fail");
}

std::string diff_text(const Json& found) {
  std::string text =
      found["environment"].empty() ? "The environment is the same.\n" : "The environment differs:\n";
  for (const Json& change : found["environment"]) text += fmt::format("  {}\n", change_text(change));
  std::vector<std::string> totals;
  for (const char* kind : {"worse", "better", "changed", "appeared", "vanished"}) {
    size_t count = 0;
    for (const Json& row : found["rows"]) {
      if (row["change"] == kind)
        text += (count++ == 0 ? fmt::format("\n{}:\n", kind) : "") + row_change_text(row);
    }
    if (count > 0) totals.push_back(fmt::format("{} {}", grouped(count), kind));
  }
  if (std::ranges::any_of(found["rows"],
                          [](const Json& row) { return row["change"] == "appeared" && is_regression(row); }))
    text += "\nA failing row that appears counts as a regression.\n";
  if (found["varying"] != 0)
    text += fmt::format("\nOnly the verdict is compared in {} of atomic sums, which vary from run to run.\n",
                        counted(found["varying"], "row"));
  if (found["compared"] == 0)
    text += "\nNo row has the same subject, format and params in both, so nothing was compared.\n";
  return text + fmt::format("\n{} compared; {}.\n", counted(found["compared"], "row"),
                            totals.empty() ? "no differences" : fmt::format("{}", fmt::join(totals, ", ")));
}

class DiffCommand final : public Command {
 public:
  DiffCommand()
      : Command({"diff", "List the rows that got worse, got better, appeared or vanished",
                 "  ulplab diff old.json new.json\n"
                 "  ulplab diff kept records --json changes.json"}) {}

  std::vector<Option> options() override {
    return {{"old", "PATH", "A record, or a folder of them", &old_},
            {"new", "PATH", "The same, from the later run", &new_},
            {"--json", "FILE", "Write the differences; with - they are all that is printed", &json_}};
  }

  [[nodiscard]] int execute(const std::vector<std::string>& /*arguments*/) const override {
    if (!old_ || !new_) throw InputError("diff needs two records, or two folders of them: OLD and NEW");
    std::optional<OutputFile> json;
    if (json_) json.emplace(*json_, std::array{*old_, *new_});
    const RecordFiles before = read_records({*old_});
    const Json found = diff(before.records, read_records({*new_}).records);
    if (json) json->write(report::json_text(found));
    if (json_ != "-") OutputFile("-", {}).write(diff_text(found));
    if (std::ranges::any_of(found["rows"], is_regression)) return 1;
    return found["compared"] == 0 ? 4 : 0;
  }

 private:
  std::optional<std::string> old_, new_, json_;
};

}  // namespace

std::unique_ptr<Command> diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace ulplab::cli
