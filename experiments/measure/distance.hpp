#pragma once

#include <cmath>

#include "lab/number_text.hpp"
#include "lab/record.hpp"

namespace ulplab {

// The relative L2 error of one list against another, to six digits: its last bits may depend on the device.
template <class Values, class Reference>
Json relative_distance(const Values& values, const Reference& from) {
  long double errors = 0;
  long double sizes = 0;
  for (size_t i = 0; i < from.size(); ++i) {
    const long double error = static_cast<long double>(values[i]) - from[i];
    errors += error * error;
    sizes += static_cast<long double>(from[i]) * from[i];
  }
  const double ratio = errors == 0 ? 0 : static_cast<double>(std::sqrt(errors / sizes));
  return figure(is_finite(ratio) ? to_digits(ratio, 6) : ratio);
}

}  // namespace ulplab
