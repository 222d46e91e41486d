#pragma once

#include <string>

#include <fmt/format.h>

#include "lab/array.hpp"

namespace ulplab {

// A matrix of f64, f32 or f16 as a .npy file of version 1.0, whose header fills 128 bytes.
inline std::string npy_bytes(const Array& values, u64 rows, u64 columns) {
  const std::string header = fmt::format("{{'descr': '<f{}', 'fortran_order': False, 'shape': ({}, {}), }}",
                                         values.value_bytes(), rows, columns);
  return fmt::format("{}{:<117}\n", std::string_view("\x93NUMPY\x01\x00\x76\x00", 10), header)
      .append(reinterpret_cast<const char*>(values.bytes().data()), values.bytes().size());
}

}  // namespace ulplab
