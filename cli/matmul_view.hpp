// The records of matmul, as text.
#pragma once

#include "lab/record.hpp"

namespace ulplab::cli {

std::string matmul_view(const Json& record);
std::string probe_view(const Json& record);

}  // namespace ulplab::cli
