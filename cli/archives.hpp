// The two arguments of `compare`, opened once: arrays, or archives of named tensors.
#pragma once

#include <set>

#include "cli/inputs.hpp"

namespace ulplab::cli {

class ComparedFiles {
 public:
  // GOT's reading says what a value without a type is. WANT's is f64.
  ComparedFiles(std::string got, std::string want, const read::Options& reading, compare::Options options);

  // One row, or one for each name in either archive, GOT's first.
  Record run(const Settings& settings);

  // A tensor that one side lacks, or that cannot be read, is a skipped row.
  Row tensor_row(const std::string& name, const Settings& settings);

 private:
  std::string got_name_;
  std::string want_name_;
  compare::Options options_;
  read::Streams got_;
  read::Streams want_;
  std::set<std::string> in_got_;
  std::set<std::string> in_want_;
};

}  // namespace ulplab::cli
