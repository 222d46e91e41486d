#include "cli/run.hpp"

#include <array>
#include <cstdio>
#include <new>

#include "cli/arguments.hpp"
#include "cli/output_file.hpp"
#include "cli/progress_line.hpp"
#include "cli/record_text.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab::cli {
namespace {

struct Common {
  std::optional<std::string> device, format, json, csv, max_ulp, max_abs, seed;

  std::vector<Option> options() {
    return {{"--device", "DEVICE", "auto (the default), cpu, gpu or gpu:N", &device},
            {"--format", "FORMAT", "The working format: f64, f32, tf32, f16, bf16, e4m3 or e5m2", &format},
            {"--json", "FILE", "Write the record; with - it is all that is printed", &json},
            {"--csv", "FILE", "Write the record's rows", &csv},
            {"--max-ulp", "X", "Your own bound on the ULP error, in place of the documented one", &max_ulp},
            {"--max-abs", "X", "Your own bound on the absolute error", &max_abs},
            {"--seed", "N", "The seed of everything random (default 1)", &seed}};
  }
};

std::optional<double> parse_limit(std::string_view option, const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  const auto parsed = parse_number(text->starts_with("2^") ? "0x1p" + text->substr(2) : *text, f64);
  if (!parsed || !(parsed->value >= 0))
    throw InputError("{} needs a number that is not negative, such as 0.5, 1e-6 or 2^-21, not {}", option,
                     in_quotes(*text));
  return parsed->value;
}

int execute(const std::vector<std::string>& arguments) {
  const std::array commands{math_command(), sum_command(), ieee_command(), lu_command()};
  Common common;
  const Command* command = parse_arguments(arguments, commands, common.options());
  if (command == nullptr) return 0;

  Settings settings{.max_ulp = parse_limit("--max-ulp", common.max_ulp),
                    .max_abs = parse_limit("--max-abs", common.max_abs),
                    .seed = parse_count("--seed", common.seed.value_or("1"))};
  if (common.format)
    settings.format = choose_from("format", *common.format, command->accepted_formats()).format;
  if (const auto listing = command->listing(settings.format)) {
    if (common.json || common.csv) throw InputError("a listing has no record to write with --json or --csv");
    OutputFile("-", {}).write(*listing);
    return 0;
  }

  std::vector<std::string> taken = command->input_files();
  std::optional<OutputFile> json;
  std::optional<OutputFile> csv;
  if (common.json == "-" && common.csv == "-")
    throw InputError("only one of --json and --csv can go to standard output");
  if (common.json) json.emplace(*common.json, taken);
  if (common.json) taken.push_back(*common.json);
  if (common.csv) csv.emplace(*common.csv, taken);
  settings.device = select_device(common.device.value_or("auto"));

  Record record = [&] {
    ProgressLine line;
    settings.progress = std::ref(line);
    return command->run(settings);
  }();
  record.command = arguments;
  const Json document = as_json(record);
  if (json) json->write(json_text(document));
  if (csv) csv->write(csv_text(document));
  if (common.json != "-" && common.csv != "-") OutputFile("-", {}).write(command->view(document));
  return record.exit_status();
}

int complain(const char* message, int status) {
  std::fprintf(stderr, "ulplab: %s\n", message);
  return status;
}

}  // namespace

int run(const std::vector<std::string>& arguments) {
  try {
    return execute(arguments);
  } catch (const InputError& error) {
    return complain(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", 3);
  } catch (const std::exception& error) {
    return complain(error.what(), 3);
  }
}

}  // namespace ulplab::cli
