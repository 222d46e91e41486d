// How two sets of records differ, row by row.
#pragma once

#include "lab/record_file.hpp"

namespace ulplab {

// {"environment": [{"field", "old", "new"}], "rows": [{"change", "experiment", "name", "measures"}],
// "compared"}. A change is "worse", "better", "changed", "appeared" or "vanished".
Json diff(const std::vector<RecordFile>& old_records, const std::vector<RecordFile>& new_records);

}  // namespace ulplab
