#include <filesystem>

#include "cli/command.hpp"
#include "cli/output_file.hpp"
#include "cli/run.hpp"
#include "cli/tour.hpp"
#include "kernels/device/device.hpp"
#include "lab/names.hpp"
#include "lab/process.hpp"
#include "lab/record_file.hpp"
#include "lab/stopwatch.hpp"
#include "report/record_text.hpp"
#include "report/table.hpp"

namespace ulplab::cli {
namespace {

// The rows of one record, by their verdicts.
using VerdictCounts = std::map<std::string, u64>;

// Each experiment has its own process, since a CUDA fault or a want of memory would end the others too.
VerdictCounts visit_stop(const std::vector<std::string>& arguments, const std::string& stem) {
  const std::string path = stem + ".json";
  std::vector<std::string> words = own_command();
  words.insert(words.end(), arguments.begin(), arguments.end());
  words.insert(words.end(), {"--json", path});
  const int status = run_process(words[0], words, stem + ".txt").status;
  if (status != 0 && status != 1 && status != 4)
    throw MachineError("it ended with {} {}", status > 128 ? "signal" : "status", status % 128);
  Json record = read_record(path).record;
  record["command"] = arguments;
  VerdictCounts counts;
  for (Json& row : record["rows"]) {
    const char* const reason = row["verdict"] == "fail" ? reason_to_expect(row) : nullptr;
    if (reason != nullptr) row["details"].update({{"expected", true}, {"expected_because", reason}});
    ++counts[reason != nullptr ? "expected" : row.value("verdict", "")];
  }
  OutputFile(path, {}).write(report::json_text(record));
  return counts;
}

class AllCommand final : public Command {
 public:
  AllCommand()
      : Command({"all", "Run every experiment at sensible sizes, and keep the records in a folder",
                 "  ulplab all --out records\n"
                 "  ulplab all --out records --only math-sine,lu-kinds"}) {}

  std::vector<Option> options() override {
    return {
        {"--out", "FOLDER", "Where each NAME.json goes, with its table as NAME.txt", &out_},
        {"--only", "NAMES", "Only these records, or all those of an experiment such as lu", Items{&only_}},
        {"--device", "DEVICE", "auto (the default), cpu, gpu, gpu:N or emulate:h100", &device_},
        {"--seed", "N", "The seed of everything random (default 1)", &seed_}};
  }

  [[nodiscard]] int execute(const std::vector<std::string>& /*arguments*/) const override {
    if (!out_ || out_->empty()) throw InputError("all needs a folder for its records, as in --out records");
    const std::vector<Stop> stops = chosen_stops();

    const Device device = select_device(device_.value_or("auto"));
    const std::filesystem::path folder = std::filesystem::absolute(*out_);
    make_folder(*out_);
    const OutputFile probe(folder / ".ulplab", {});  // It refuses a folder that cannot be written.

    const OutputFile out("-", {});
    constexpr auto line = "{:<15}{:>6}{:>10}{:>10}{:>6}{:>11}{:>9}{:>9}\n";
    out.write(
        fmt::format("ulplab all on {}{}\n", device.name(),
                    device.emulated ? " for math and ieee's checks, and on the CPU for the rest" : "") +
        report::unused_gpu_text(device.gpu_unused) +
        fmt::format(line, "record", "pass", "no bound", "expected", "FAIL", "undecided", "skipped", "time"));
    VerdictCounts total;
    for (const Stop& stop : stops) {
      const Stopwatch watch;
      try {
        VerdictCounts counts = visit_stop(arguments_of(stop, device), folder / stop.name);
        const auto cell = [&](const char* key) { return counts[key] == 0 ? "-" : grouped(counts[key]); };
        out.write(fmt::format(line, stop.name, cell("pass"), cell("no_bound"), cell("expected"), cell("fail"),
                              cell("undecided"), cell("skipped"), fmt::format("{:.1f} s", watch.seconds())));
        for (const auto& [key, count] : counts) total[key] += count;
      } catch (const std::runtime_error& failure) {
        out.write(fmt::format("{:<15}  NO RECORD: {}\n", stop.name, failure.what()));
        ++total["lost"];
        // An earlier run's record must not pass for this one's.
        std::error_code error;
        if (const std::string stem = folder / stop.name;
            std::filesystem::is_regular_file(stem + ".json", error))
          std::filesystem::rename(stem + ".json", stem + ".json.old", error);
      }
    }
    out.write(closing(total));
    if (total["lost"] > 0) return 3;
    if (total["fail"] > 0) return 1;
    return total["undecided"] > 0 ? 4 : 0;
  }

 private:
  [[nodiscard]] std::vector<Stop> chosen_stops() const {
    const auto experiment = [](const Stop& stop) { return std::string(split(stop.arguments, ' ')[0]); };
    const std::vector<std::string>& wanted = only_;
    std::vector<std::string> names;
    std::vector<Stop> stops;
    for (const Stop& stop : tour) {
      for (const std::string& name : {experiment(stop), std::string(stop.name)}) {
        if (std::ranges::count(names, name) == 0) names.push_back(name);
      }
      if (wanted.empty() ||
          std::ranges::count(wanted, stop.name) + std::ranges::count(wanted, experiment(stop)) > 0)
        stops.push_back(stop);
    }
    for (const std::string& name : wanted) choose("record", name, names);
    return stops;
  }

  [[nodiscard]] std::vector<std::string> arguments_of(const Stop& stop, const Device& device) const {
    const std::string text = fmt::format("{} {}", stop.arguments, stop.size_for(device));
    const auto words = split(trimmed(text), ' ');
    std::vector<std::string> arguments(words.begin(), words.end());
    const std::string gpu =
        device.gpu && device.gpu->index > 0 ? fmt::format("gpu:{}", device.gpu->index) : "gpu";
    // Left to choose, each experiment finds the same reason not to use the GPU, and records it.
    const char* host = device.gpu_unused.empty() ? "cpu" : "auto";
    if (device.emulated && (arguments[0] == "math" || text == "ieee ")) host = emulated_h100;
    arguments.insert(arguments.end(), {"--device", device.gpu ? gpu : host});
    if (seed_) arguments.insert(arguments.end(), {"--seed", std::to_string(*seed_)});
    return arguments;
  }

  [[nodiscard]] std::string closing(VerdictCounts total) const {
    std::string text;
    if (total["expected"] > 0)
      text += "Expected are the breakdowns that the run sets out to show, and the known findings.\n";
    text += total["fail"] > 0 ? fmt::format("A bound was broken in {}.", counted(total["fail"], "other row"))
                              : "No bound was broken unexpectedly.";
    if (total["lost"] > 0) text += fmt::format(" {} did not finish.", counted(total["lost"], "experiment"));
    return text + fmt::format(" The records and their tables are in {}\n", shell_word(out_.value_or("")));
  }

  std::optional<std::string> out_, device_;
  std::optional<u64> seed_;
  std::vector<std::string> only_;
};

}  // namespace

std::unique_ptr<Command> all_command() { return std::make_unique<AllCommand>(); }

}  // namespace ulplab::cli
