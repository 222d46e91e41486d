// The options that say what data to read or generate.
#pragma once

#include "cli/command.hpp"
#include "lab/read/read.hpp"

namespace ulplab::cli {

// How to read a text file.
class ReadingOptions {
 public:
  // A command's own options, and then these.
  std::vector<Option> after(std::vector<Option> options);

  [[nodiscard]] read::Options parsed() const;

  // Those of a record's command line.
  static read::Options in_command(const std::vector<std::string>& words);

 private:
  read::Options flags_;
  std::optional<std::string> skip_lines_, skip_footer_, delimiter_;
};

// The arguments that are there.
std::vector<std::string> given(std::initializer_list<std::optional<std::string>> arguments);

// The files of array arguments.
std::vector<std::string> paths_of(std::vector<std::string> arguments);

// Each item is a value, or LO:HI[:FACTOR], which multiplies by the factor from LO and ends at HI. The factor
// is 2 if LO is written 2^k, and otherwise `factor`, or 10 for --cond.
std::vector<u64> parse_sizes(const std::vector<std::string>& lists, double factor,
                             const char* option = "--n");
std::vector<double> parse_conditions(const std::vector<std::string>& lists);

}  // namespace ulplab::cli
