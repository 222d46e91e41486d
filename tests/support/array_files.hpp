// Arrays as the files that a user would give.
#pragma once

#include <fmt/ranges.h>

#include "tests/support/inputs.hpp"

namespace ulplab {

class ArrayFiles {
 public:
  // A .npy file of f64, f32 or f16.
  std::string npy(const std::vector<double>& values, const std::vector<u64>& shape, Format format = f32) {
    const Array array = Array::of(format, values);
    const std::string header = fmt::format("{{'descr': '<f{}', 'fortran_order': False, 'shape': ({},), }}",
                                           array.value_bytes(), fmt::join(shape, ", "));
    return write(".npy",
                 fmt::format("{}{:<117}\n", std::string_view("\x93NUMPY\x01\x00\x76\x00", 10), header) +
                     bytes_of(array));
  }

  // One-dimensional f32 tensors, stored in this order.
  std::string safetensors(const std::vector<std::pair<std::string, std::vector<double>>>& tensors) {
    Json header = Json::object();
    std::string data;
    for (const auto& [name, values] : tensors) {
      header[name] = {{"dtype", "F32"},
                      {"shape", {values.size()}},
                      {"data_offsets", {data.size(), data.size() + (4 * values.size())}}};
      data += bytes_of(Array::of(f32, values));
    }
    const u64 length = header.dump().size();
    return write(".safetensors",
                 std::string(reinterpret_cast<const char*>(&length), 8) + header.dump() + data);
  }

  std::string raw(const std::vector<double>& values) {
    return write(".bin", bytes_of(Array::of(f32, values))) + "@f32";
  }

  std::string write(const char* suffix, std::string_view bytes) {
    return folder_.write(std::to_string(count_++) + suffix, bytes);
  }

 private:
  static std::string bytes_of(const Array& array) {
    return {reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size()};
  }

  Scratch folder_;
  int count_ = 0;
};

}  // namespace ulplab
