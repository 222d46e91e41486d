#pragma once

#include <string>

#include "cli/table.hpp"

namespace ulplab::cli {

std::string lu_view(const Json& record);

std::string condition_text(const Json& row);

// One sentence on the rows of one system: what is the algorithm's fault, and what the matrix's.
std::string lu_diagnosis(const Group& group);

}  // namespace ulplab::cli
