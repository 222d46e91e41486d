// The factorization on the host.
#pragma once

#include <vector>

#include "kernels/lu/steps.hpp"

namespace ulplab::lu {

// The swaps must start as none. T is float or double.
template <class T>
void host_factor(Square<T> a, Pivoting pivoting, std::vector<u32>& row_swaps, std::vector<u32>& column_swaps);

}  // namespace ulplab::lu
