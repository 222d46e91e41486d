// A subcommand whose experiment takes arrays.
#pragma once

#include "cli/experiment.hpp"
#include "cli/inputs.hpp"

namespace ulplab::cli {

class ArrayExperiment : public Experiment {
 public:
  using Experiment::Experiment;

  std::vector<Option> own_options() final;
  [[nodiscard]] std::vector<std::string> input_files() const final;
  [[nodiscard]] Record run(const Settings& settings) const final;

  // All but those that say how to read a text file.
  virtual std::vector<Option> array_options() = 0;
  [[nodiscard]] virtual std::vector<std::string> arguments() const = 0;
  [[nodiscard]] virtual Record run_with(read::Options reading, const Settings& settings) const = 0;

 private:
  std::optional<u64> skip_lines_, skip_footer_;
  std::optional<std::string> delimiter_;
  bool skip_empty_ = false;
  bool decimal_comma_ = false;
};

// From a record's options.reading.
read::Options reading_from(const Json& json);

// --rtol and --atol, which judge and compare share.
struct ToleranceOptions {
  std::optional<double> rtol, atol;

  Option relative() {
    return {"--rtol", "X", "Your test's tolerance, to be audited: |got - truth| <= atol + rtol |truth|",
            &rtol};
  }
  Option absolute() { return {"--atol", "X", "Its other part; if only one is given, the other is 0", &atol}; }
  [[nodiscard]] std::optional<Tolerance> parsed() const {
    return rtol || atol ? std::optional(Tolerance{rtol.value_or(0), atol.value_or(0)}) : std::nullopt;
  }
};

Extents parse_shape(const std::string& text);

// The arguments that are there.
std::vector<std::string> given(std::initializer_list<std::optional<std::string>> arguments);

}  // namespace ulplab::cli
