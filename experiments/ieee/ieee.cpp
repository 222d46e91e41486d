#include "experiments/ieee/ieee.hpp"

#include <algorithm>

#include "experiments/ieee/explain.hpp"
#include "experiments/ieee/groups.hpp"
#include "experiments/math/math.hpp"
#include "kernels/emulator/listing.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"

namespace ulplab::ieee {
namespace {

struct Group {
  const char* name;
  std::vector<Check> (*checks)();
};

constexpr std::array all_groups{Group{"bias", bias_checks},
                                Group{"precision", precision_checks},
                                Group{"accuracy", accuracy_checks},
                                Group{"approximations", approximation_checks},
                                Group{"conversions", conversion_checks},
                                Group{"integers", integer_checks},
                                Group{"behaviour", behaviour_checks}};

}  // namespace

std::vector<std::string> group_names() { return names_of(all_groups); }

std::vector<Check> chosen_checks(const std::vector<std::string>& groups, std::optional<Format> format) {
  for (const std::string& name : groups) choose_from("check", name, all_groups);
  std::vector<Check> chosen;
  for (const Group& group : all_groups) {
    if (!groups.empty() && std::ranges::count(groups, group.name) == 0) continue;
    for (Check& check : group.checks()) {
      if (check.format != format.value_or(check.format)) continue;
      Json params{{"check", group.name}};
      params.update(check.params);
      check.params = params;
      chosen.push_back(std::move(check));
    }
  }
  if (chosen.empty())
    throw InputError("none of these checks is in {}", ulplab::name_of(format.value_or(f32)));
  return chosen;
}

void precompile(std::span<const Check> checks, const Device& device) {
  if (!device.runs_cuda()) return;
  std::vector<Probe> probes;
  std::vector<math::GpuSubject> sweeps;
  for (const Check& check : checks) {
    if (reason_to_skip(check, device)) continue;
    if (check.sweep && device.gpu) {
      sweeps.push_back({math::criteria_of(*check.sweep), check.sweep->expression});
    } else {
      probes.push_back(check.probe);
    }
  }
  if (device.gpu) math::precompile(sweeps, device.gpu->architecture).join();
  precompile(probes, device);
}

Record run_checks(const std::vector<std::string>& groups, const Settings& settings) {
  const ContextGuard guard(settings);
  const std::vector<Check> checks = chosen_checks(groups, settings.format);
  Record record =
      new_record("ieee", settings, {{"checks", groups.empty() ? group_names() : groups}}, all_formats);
  settings.progress("compiling", 0);
  precompile(checks, settings.device);
  for (const Check& check : checks) {
    settings.progress(check.subject,
                      static_cast<double>(record.rows.size()) / static_cast<double>(checks.size()));
    try {
      record.rows.push_back(row_for(check, settings));
    } catch (const emulator::NoBits& reason) {
      record.rows.push_back({.subject = check.subject,
                             .format = check.format,
                             .params = check.params,
                             .skipped = reason.what()});
    }
  }
  // If nothing at all could run, what was asked for was not checked.
  const bool idle = std::ranges::all_of(record.rows, [](const Row& row) { return row.skipped.has_value(); });
  for (Row& row : record.rows) row.named = idle;
  return record;
}

Record run(const Options& options, const Settings& settings) {
  const auto& [words, bits, saturate] = options;
  if (!words.empty() && words[0] == "show") {
    if (words.size() != 2) throw InputError("show takes one value, as in 'ieee show 0.1'");
    if (bits && saturate)
      throw InputError("a bit pattern is not rounded, so `saturate` cannot go with `bits`");
    return bits ? show_bits(words[1], settings)
                : show_value(std::string(trimmed(words[1])), saturate, settings);
  }
  if (bits || saturate) throw InputError("`bits` and `saturate` go with 'ieee show VALUE'");
  if (words == std::vector<std::string>{"formats"}) return describe_formats(settings);
  std::vector<std::string> choices = group_names();
  choices.insert(choices.end(), {"formats", "show"});
  const std::vector<std::string> groups = items_of(words);
  for (const std::string& group : groups) choose("check", group, choices);
  return run_checks(groups, settings);
}

}  // namespace ulplab::ieee
