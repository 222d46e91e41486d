#pragma once

#include <span>

namespace ulplab {

// The lower median of those that are not negative, or NaN. It copies few of them.
double median_of(std::span<const double> errors);

}  // namespace ulplab
