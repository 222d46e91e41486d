#include "cli/command.hpp"
#include "cli/output_file.hpp"
#include "cli/progress_line.hpp"
#include "cli/records/verify.hpp"
#include "lab/names.hpp"

namespace ulplab::cli {
namespace {

std::string witnesses_text(u64 count) { return count == 1 ? "1 witness" : grouped(count) + " witnesses"; }

std::string verdict_text(const RecordFile& file, const Verifier& verifier) {
  constexpr size_t most = 20;
  const char* state = verifier.witnesses + verifier.reruns > 0 ? "ok" : "NOT CHECKED";
  if (!verifier.problems.empty()) state = "ALTERED";
  std::string text = fmt::format("{}: {} ({} from {}; {} recomputed with MPFR, {} rerun)\n", file.name, state,
                                 counted(file.record["rows"].size(), "row"),
                                 printable(file.record["environment"].value("device", "")),
                                 witnesses_text(verifier.witnesses), counted(verifier.reruns, "row"));
  if (verifier.emulated > 0)
    text += fmt::format("  the results of {} were compared with an emulated H100's\n",
                        witnesses_text(verifier.emulated));
  for (const std::string& problem :
       std::span(verifier.problems).first(std::min(most, verifier.problems.size())))
    text += fmt::format("  wrong: {}\n", problem);
  if (verifier.problems.size() > most)
    text += fmt::format("  and {} more\n", grouped(verifier.problems.size() - most));
  for (const auto& [reason, rows] : verifier.unchecked)
    text += fmt::format("  not checked in {}: {}\n", counted(rows, "row"), reason);
  return text;
}

class VerifyCommand final : public Command {
 public:
  VerifyCommand()
      : Command({"verify", "Recompute the figures of records, on any machine",
                 "  ulplab verify record.json\n"
                 "  ulplab verify records --limit 2^20"}) {}

  std::vector<Option> options() override {
    return {{"records", "PATH", "Records, or folders of them", &paths_},
            {"--limit", "N", "Rerun only rows of up to N values (default 2^24)", &limit_},
            {"--device", "DEVICE", "auto or cpu: reruns are always on the CPU", &device_}};
  }

  [[nodiscard]] int execute(const std::vector<std::string>& /*arguments*/) const override {
    if (paths_.empty()) throw InputError("verify needs a record, as written by --json, or a folder of them");
    choose("device for verify", device_.value_or("cpu"), std::array<std::string, 2>{"auto", "cpu"});

    const RecordFiles files = read_records(paths_);
    const OutputFile out("-", {});
    size_t altered = 0;
    size_t unchecked = 0;
    for (const RecordFile& file : files.records) {
      Verifier verifier = reading(file.name, [&] { return Verifier(file); });
      verifier.limit = limit_;
      {
        ProgressLine line;
        verifier.progress = std::ref(line);
        verify(file, verifier);
      }
      out.write(verdict_text(file, verifier));
      altered += static_cast<size_t>(!verifier.problems.empty());
      unchecked +=
          static_cast<size_t>(verifier.witnesses + verifier.reruns == 0 && verifier.problems.empty());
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
  u64 limit_ = 1 << 24;
  std::optional<std::string> device_;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace ulplab::cli
