// Array arguments, read as the experiments' inputs.
#pragma once

#include "experiments/compare/compare.hpp"
#include "lab/read/stream.hpp"

namespace ulplab::cli {

// Inputs that have only their names, so that the options can be checked before anything is read.
std::vector<Input> unread(const std::vector<std::string>& arguments);

void check_standard_input(const std::vector<std::string>& arguments);

Input load_input(const std::string& argument, const read::Options& reading);
Input input_of(const std::string& argument, read::Loaded loaded);
compare::Side streamed(const std::string& name, read::Stream stream);

// Text has no type of its own, so beside an f64 array it is read as that.
std::vector<Input> load_together(const std::vector<std::string>& arguments, const read::Options& reading);

// Every column is wanted, and a sparse matrix must fit in memory at so many bytes a value.
read::Options as_table(read::Options reading, u64 bytes);

}  // namespace ulplab::cli
