// Checks a record without the device that made it.
#pragma once

#include "experiments/records/audit.hpp"

namespace ulplab {

void verify(const RecordFile& file, Audit& audit);

// Each experiment recomputes what it can of its own records.
namespace math {
void verify(const Json& record, Audit& audit);
}
namespace sum {
void verify(const Json& record, Audit& audit);
}
namespace ieee {
void verify(const Json& record, Audit& audit);
}
namespace lu {
void verify(const Json& record, Audit& audit);
}
namespace matmul {
void verify(const Json& record, Audit& audit);
}
namespace judge {
void verify(const Json& record, Audit& audit);
}
namespace compare {
void verify(const Json& record, Audit& audit);
}

// A record must not make us wait on standard input, a pipe or a device.
bool is_plain_file(const std::string& path);

// An input, made or read again. `params` are those that its rows would have now.
struct Remade {
  Json params;
  std::function<void(const Json& row)> verify_row;
};

// For each run of rows that share an input, calls remake(first row) and verifies them with the result, unless
// the input is gone, has changed, or has a `size`, given its params, above the limit.
using InputSize = double (*)(const Json& params);
void verify_by_input(const Json& record, InputSize size, const std::function<Remade(const Json&)>& remake,
                     Audit& audit);

}  // namespace ulplab
