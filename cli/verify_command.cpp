#include "cli/command.hpp"
#include "cli/data_options.hpp"
#include "cli/output_file.hpp"
#include "cli/progress_line.hpp"
#include "experiments/records/verify.hpp"
#include "lab/names.hpp"
#include "lab/number_text.hpp"

namespace ulplab::cli {
namespace {

std::string audit_text(const RecordFile& file, const Audit& audit) {
  constexpr size_t most = 20;
  const char* state = audit.witnesses + audit.reruns > 0 ? "ok" : "NOT CHECKED";
  if (!audit.problems.empty()) state = "ALTERED";
  std::string text = fmt::format("{}: {} ({} from {}; {} recomputed with MPFR, {} rerun)\n", file.name, state,
                                 counted(file.record["rows"].size(), "row"),
                                 printable(file.record["environment"].value("device", "")),
                                 audit.witnesses == 1 ? "1 witness" : grouped(audit.witnesses) + " witnesses",
                                 counted(audit.reruns, "row"));
  for (const std::string& problem : std::span(audit.problems).first(std::min(most, audit.problems.size())))
    text += fmt::format("  wrong: {}\n", problem);
  if (audit.problems.size() > most)
    text += fmt::format("  and {} more\n", grouped(audit.problems.size() - most));
  for (const auto& [reason, rows] : audit.unchecked)
    text += fmt::format("  not checked in {}: {}\n", counted(rows, "row"), reason);
  return text;
}

class VerifyCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"verify", "Recompute the figures of records, on any machine",
            "  ulplab verify record.json\n"
            "  ulplab verify records --limit 2^20"};
  }

  std::vector<Option> options() override {
    return {{"records", "PATH", "Records, or folders of them", &paths_},
            {"--limit", "N", "Rerun only rows of up to N values (default 2^24)", &limit_},
            {"--device", "DEVICE", "auto or cpu: reruns are always on the CPU", &device_}};
  }

  [[nodiscard]] int execute(const std::vector<std::string>& /*arguments*/) const override {
    if (paths_.empty()) throw InputError("verify needs a record, as written by --json, or a folder of them");
    choose("device for verify", device_.value_or("cpu"), std::array<std::string, 2>{"auto", "cpu"});
    const u64 limit = parse_count("--limit", limit_.value_or("2^24"));
    const RecordFiles files = read_records(paths_);
    const OutputFile out("-", {});
    size_t altered = 0;
    size_t unchecked = 0;
    for (const RecordFile& file : files.records) {
      Audit audit;
      audit.limit = limit;
      audit.reading = reading(file.name, [&] { return ReadingOptions::in_command(file.record["command"]); });
      // Whatever the first line looks like, the hash shows whether the input was read as it was.
      if (!audit.reading.skip_lines) audit.reading.skip_lines = 0;
      {
        ProgressLine line;
        audit.progress = std::ref(line);
        verify(file, audit);
      }
      out.write(audit_text(file, audit));
      altered += static_cast<size_t>(!audit.problems.empty());
      unchecked += static_cast<size_t>(audit.witnesses + audit.reruns == 0 && audit.problems.empty());
    }
    if (!files.passed_over.empty())
      out.write(
          fmt::format("Passed over, as not records of an experiment: {}.\n", listed(files.passed_over, 3)));
    out.write(fmt::format("{} of {} altered{}. Times and the environment are never checked.\n", altered,
                          counted(files.records.size(), "record"),
                          unchecked > 0 ? fmt::format(", and {} not checked", unchecked) : ""));
    if (altered > 0) return 1;
    return unchecked < files.records.size() ? 0 : 4;
  }

 private:
  std::vector<std::string> paths_;
  std::optional<std::string> limit_, device_;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace ulplab::cli
