// An array against a reference array, which is taken as the truth.
#pragma once

#include <set>

#include "experiments/arrays/extents.hpp"
#include "experiments/arrays/tolerance.hpp"
#include "experiments/settings.hpp"
#include "lab/read/stream.hpp"

namespace ulplab::compare {

struct Options {
  std::string got;  // Array arguments, or two archives.
  std::string want;
  std::optional<Extents> shape;  // Of raw bytes.
  std::optional<Tolerance> tolerance;
  read::Options reading;
  std::optional<Format> recorded_format;  // For verify: what a GOT without a type of its own was read as.
};

// Two arguments, opened once.
class Comparison {
 public:
  explicit Comparison(Options options, std::optional<Format> format);

  // Of two archives: every name in either, GOT's first. Otherwise nothing.
  [[nodiscard]] std::optional<std::vector<std::string>> tensors() const;

  // A tensor that one side lacks, or that cannot be read, is a skipped row.
  Row tensor_row(const std::string& name, const Settings& settings);
  Row only_row(const Settings& settings);

 private:
  [[nodiscard]] Row blank_row(const std::string& subject) const;
  [[nodiscard]] Row compared(const std::string& subject, read::Stream got, read::Stream want,
                             const Settings& settings) const;

  Options options_;
  read::Streams got_;
  read::Streams want_;
  std::set<std::string> in_got_;
  std::set<std::string> in_want_;
};

// One row, or one for each tensor.
Record run(const Options& options, const Settings& settings);

}  // namespace ulplab::compare
