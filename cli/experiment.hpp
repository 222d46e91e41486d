// A subcommand that runs one experiment, with the options that all of them share, and shows or writes its
// record.
#pragma once

#include "cli/command.hpp"
#include "experiments/settings.hpp"
#include "lab/names.hpp"

namespace ulplab::cli {

// A number that is not negative, if the option was given.
std::optional<double> parse_limit(std::string_view option, const std::optional<std::string>& text);

class Experiment : public Command {
 public:
  std::vector<Option> options() final;
  [[nodiscard]] int execute(const std::vector<std::string>& arguments) const final;

  virtual std::vector<Option> own_options() = 0;

  // Text that the options ask for in place of a run.
  [[nodiscard]] virtual std::optional<std::string> listing(std::optional<Format> /*format*/) const {
    return std::nullopt;
  }

  [[nodiscard]] virtual std::span<const NamedFormat> accepted_formats() const { return formats; }

  // The files that a run reads, which no output may replace.
  [[nodiscard]] virtual std::vector<std::string> input_files() const { return {}; }

  // Whether --device auto means the CPU.
  [[nodiscard]] virtual bool host_only() const { return false; }

  [[nodiscard]] virtual Record run(const Settings& settings) const = 0;
  [[nodiscard]] virtual std::string view(const Json& record) const = 0;

 private:
  std::optional<std::string> device_, format_, json_, csv_, max_ulp_, max_abs_, seed_;
};

}  // namespace ulplab::cli
