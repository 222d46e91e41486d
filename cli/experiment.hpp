// A subcommand that runs one experiment, with the options that all of them share, and shows or writes its
// record.
#pragma once

#include "cli/command.hpp"
#include "experiments/settings.hpp"
#include "lab/names.hpp"

namespace ulplab::cli {

class Experiment : public Command {
 public:
  using Command::Command;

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
  [[nodiscard]] virtual bool shows_details() const { return false; }

  // For one that ranks can share: whether they do, as --mpi says.
  [[nodiscard]] virtual std::string mpi_mode() const { return "off"; }

 private:
  [[nodiscard]] int run_and_report(const std::vector<std::string>& arguments, Settings settings) const;

  std::optional<std::string> device_, format_, json_, csv_;
  Settings settings_;
};

}  // namespace ulplab::cli
