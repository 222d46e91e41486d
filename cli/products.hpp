#pragma once

#include "experiments/matmul/matmul.hpp"

namespace ulplab::cli {

// Has each mode's result written as FOLDER/MODE.npy, none of which may be among the files `in_use`.
void save_products(matmul::Options& options, const std::string& folder, std::span<const std::string> in_use);

}  // namespace ulplab::cli
