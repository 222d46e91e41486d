#include "cli/experiment.hpp"

#include "cli/mpi.hpp"
#include "cli/output_file.hpp"
#include "cli/placement.hpp"
#include "cli/progress_line.hpp"
#include "lab/failure.hpp"
#include "report/record_text.hpp"
#include "report/views.hpp"

namespace ulplab::cli {
namespace {

// While it lives, what a user's code prints goes to standard error, and so stays out of a record.
class Diversion {
 public:
  Diversion() { dup2(STDERR_FILENO, STDOUT_FILENO); }
  Diversion(const Diversion&) = delete;
  Diversion& operator=(const Diversion&) = delete;
  ~Diversion() {
    std::fflush(stdout);
    if (dup2(kept_, STDOUT_FILENO) < 0) close(STDOUT_FILENO);
    close(kept_);
  }

 private:
  int kept_ = dup(STDOUT_FILENO);
};

}  // namespace

std::vector<Option> Experiment::options() {
  std::vector<Option> all = own_options();
  all.insert(all.end(),
             {{"--device", "DEVICE", "auto (the default), cpu, gpu, gpu:N or emulate:h100", &device_},
              {"--format", "FORMAT", "The working format: " + listed(names_of(accepted_formats())), &format_},
              {"--json", "FILE", "Write the record; with - it is all that is printed", &json_},
              {"--csv", "FILE", "Write the record's rows", &csv_},
              {"--max-ulp", "X", "Your own bound on the ULP error, in place of the documented one",
               &settings_.max_ulp},
              {"--max-abs", "X", "Your own bound on the absolute error", &settings_.max_abs},
              {"--seed", "N", "The seed of everything random (default 1)", &settings_.seed}});
  return all;
}

int Experiment::execute(const std::vector<std::string>& arguments) const {
  const std::unique_ptr<LaunchedRanks> ranks = join_ranks(mpi_mode(), arguments);
  if (!ranks) return run_and_report(arguments, settings_);
  // One rank has the status. A launcher may stop them all at the first that is not 0, before that one has
  // spoken.
  try {
    Settings settings = settings_;
    settings.ranks = ranks.get();
    const int status = run_and_report(arguments, settings);
    ranks->exchange({});
    return status;
  } catch (const OtherRankFailed&) {
    return 0;
  } catch (const std::exception&) {
    if (!ranks->fail()) return 0;
    if (ranks->index() > 0)
      fmt::print(stderr, "ulplab: rank {} of {} failed:\n", ranks->index(), ranks->count());
    throw;
  }
}

int Experiment::run_and_report(const std::vector<std::string>& arguments, Settings settings) const {
  Ranks& ranks = *settings.ranks;
  const bool reports = ranks.index() == 0;
  if (format_) settings.format = choose_from("format", *format_, accepted_formats()).format;
  if (const auto text = listing(settings.format)) {
    if (json_ || csv_) throw InputError("a listing has no record to write with --json or --csv");
    if (reports) OutputFile("-", {}).write(*text);
    return 0;
  }

  std::vector<std::string> taken = input_files();
  std::optional<OutputFile> json;
  std::optional<OutputFile> csv;
  if (json_ == "-" && csv_ == "-") throw InputError("only one of --json and --csv can go to standard output");
  if (json_ && reports) json.emplace(*json_, taken);
  if (json_) taken.push_back(*json_);
  if (csv_ && reports) csv.emplace(*csv_, taken);
  const std::string device =
      host_only() && device_.value_or("auto") == "auto" ? "cpu" : device_.value_or("auto");
  if (ranks.count() > 1) {
    place_rank(device, settings);
  } else {
    settings.device = select_device(device);
  }

  Record record = [&] {
    const Diversion diversion;
    ProgressLine line;
    if (reports) settings.progress = std::ref(line);
    return this->run(settings);
  }();
  ranks.exchange({});  // Nothing is written unless every rank has come this far.
  if (!reports) return 0;
  record.command = arguments;
  const Json document = as_json(record);
  if (json) json->write(report::json_text(document));
  if (csv) csv->write(report::csv_text(document));
  if (json_ != "-" && csv_ != "-") OutputFile("-", {}).write(report::text_of(document, shows_details()));
  return record.exit_status();
}

}  // namespace ulplab::cli
