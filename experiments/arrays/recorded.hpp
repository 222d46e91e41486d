// Verifies a row that was made from the user's arrays, by making it again.
#pragma once

#include "experiments/records/audit.hpp"

namespace ulplab {

// Unless an array is gone, has changed, or is above the limit. `arguments` name them all.
void verify_from_files(const Json& record, const Json& row, const std::vector<std::string>& arguments,
                       Audit& audit, const std::function<Row(const Settings&)>& rerun);

}  // namespace ulplab
