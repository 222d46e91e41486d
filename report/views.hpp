// A record as text for a terminal.
#pragma once

#include "report/table.hpp"

namespace ulplab::report {

// `details` adds math's histograms and its errors by input range, and all that the judge knows of a pass.
std::string text_of(const Json& record, bool details = false);

// Each experiment's own.
std::string math_view(const Json& record, bool details);
std::string sum_view(const Json& record);
std::string ieee_view(const Json& record);
std::string lu_view(const Json& record);
std::string matmul_view(const Json& record);
std::string judge_view(const Json& record, bool details);
std::string compare_view(const Json& record);
std::string quantize_view(const Json& record);
std::string blame_view(const Json& record);

// An expression's steps at one input. Empty if the row has none.
std::string steps_text(const Json& row);

}  // namespace ulplab::report
