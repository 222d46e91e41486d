// cuSOLVER's getrf and getrs.
#pragma once

#include <memory>

#include "kernels/lu/compose.hpp"

namespace ulplab::lu {

// For a matrix of order n. T is float or double.
// Why cuSOLVER cannot be loaded, if it cannot.
std::optional<std::string> library_missing();

template <class T>
std::unique_ptr<Factorizer<T>> library_factorizer(u32 n);

}  // namespace ulplab::lu
