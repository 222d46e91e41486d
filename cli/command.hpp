// A subcommand, with its options as data.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lab/text.hpp"

namespace ulplab::cli {

// Names, parted by commas.
struct Items {
  std::vector<std::string>* target;
};

// A u64 is a count, such as 1e6 or 2^20, and a double a limit, which is not negative.
struct Option {
  std::string name;   // Without dashes, a positional argument.
  std::string value;  // How the help shows its value.
  std::string help;
  std::variant<bool*, std::optional<std::string>*, std::vector<std::string>*, Items, u64*,
               std::optional<u64>*, std::optional<double>*>
      target;
};

struct Help {
  std::string name;
  std::string summary;
  std::string examples;
};

class Command {
 public:
  explicit Command(Help text) : help(std::move(text)) {}
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  virtual std::vector<Option> options() = 0;

  // Does the work, once the options have their values, and gives the exit status.
  [[nodiscard]] virtual int execute(const std::vector<std::string>& arguments) const = 0;

  Help help;
};

std::unique_ptr<Command> math_command();
std::unique_ptr<Command> sum_command();
std::unique_ptr<Command> ieee_command();
std::unique_ptr<Command> lu_command();
std::unique_ptr<Command> matmul_command();
std::unique_ptr<Command> judge_command();
std::unique_ptr<Command> compare_command();
std::unique_ptr<Command> quantize_command();
std::unique_ptr<Command> all_command();
std::unique_ptr<Command> verify_command();
std::unique_ptr<Command> diff_command();

double parse_limit(std::string_view option, const std::string& text);

}  // namespace ulplab::cli
