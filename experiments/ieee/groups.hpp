// The checks, by subject matter.
#pragma once

#include <vector>

#include "experiments/ieee/check.hpp"

namespace ulplab::ieee {

std::vector<Check> bias_checks();
std::vector<Check> precision_checks();
std::vector<Check> accuracy_checks();
std::vector<Check> approximation_checks();
std::vector<Check> conversion_checks();
std::vector<Check> integer_checks();
std::vector<Check> behaviour_checks();

}  // namespace ulplab::ieee
