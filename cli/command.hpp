// A subcommand: its options as data, the experiment that it runs, and its view of the record.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "experiments/settings.hpp"
#include "lab/names.hpp"
#include "lab/text.hpp"

namespace ulplab::cli {

struct Option {
  std::string name;   // Without dashes, a positional argument.
  std::string value;  // How the help shows its value.
  std::string help;
  std::variant<bool*, std::optional<std::string>*, std::vector<std::string>*> target;
};

struct Help {
  std::string name;
  std::string summary;
  std::string examples;
};

class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  [[nodiscard]] virtual Help help() const = 0;
  virtual std::vector<Option> options() = 0;

  // Text that the options ask for in place of a run.
  [[nodiscard]] virtual std::optional<std::string> listing(std::optional<Format> /*format*/) const {
    return std::nullopt;
  }

  [[nodiscard]] virtual std::span<const NamedFormat> accepted_formats() const { return formats; }

  // The files that a run reads, which no output may replace.
  [[nodiscard]] virtual std::vector<std::string> input_files() const { return {}; }

  [[nodiscard]] virtual Record run(const Settings& settings) const = 0;
  [[nodiscard]] virtual std::string view(const Json& record) const = 0;
};

std::unique_ptr<Command> math_command();
std::unique_ptr<Command> sum_command();
std::unique_ptr<Command> ieee_command();
std::unique_ptr<Command> lu_command();

// The items of comma-separated lists.
inline std::vector<std::string> items_of(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    for (const std::string_view item : split(list, ',')) items.emplace_back(trimmed(item));
  }
  return items;
}

}  // namespace ulplab::cli
