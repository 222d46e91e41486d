// Values as the experiments take them.
#pragma once

#include "experiments/input.hpp"
#include "lab/random.hpp"
#include "lab/read/read.hpp"
#include "tests/support/support.hpp"

namespace ulplab {

inline Input input_of(const std::vector<double>& values, Extents shape = {}, Format format = f32) {
  if (shape.empty()) shape = {values.size()};
  return {Tensor::of(Array::of(format, values), shape)};
}

// Such as "[[1, 2], [3, 4]]@f16".
inline Input pasted(const std::string& text, std::optional<Format> format = {}) {
  read::Loaded loaded = read::load(text, {.format = format});
  return {Tensor::of(std::move(loaded.array), loaded.shape)};
}

// The same values with the axes stored in the opposite order, each from its end, and a gap after every value.
inline Input scattered(const Input& dense) {
  const Tensor& from = dense.tensor;
  const size_t width = element_bytes(from.format);
  const auto memory = std::make_shared<std::vector<std::byte>>(2 * width * from.size(), std::byte{0xff});
  std::byte* const last = memory->data() + (2 * width * (from.size() - 1));
  Tensor to{last, from.format, from.shape, {}, std::nullopt, memory};
  for (i64 stride = -2; const u64 extent : from.shape)
    to.strides.push_back(std::exchange(stride, stride * static_cast<i64>(extent)));
  for (u64 i = 0; i < from.size(); ++i) {
    i64 offset = 0;
    for (size_t axis = 0; const u64 place : coordinates_of(i, from.shape))
      offset += static_cast<i64>(place) * to.strides[axis++];
    std::memcpy(last + (offset * static_cast<i64>(width)),
                static_cast<const std::byte*>(from.data) + (i * width), width);
  }
  return {to};
}

// A record's rows, without their times.
inline Json timeless_rows(const Record& record) {
  Json rows = as_json(record)["rows"];
  for (Json& row : rows) {
    row.erase("seconds");
    for (const char* key : {"factor_seconds", "product_seconds", "tflops"}) row["details"].erase(key);
  }
  return rows;
}

// Near enough to normal, as a sum of four uniform numbers.
inline std::vector<double> normal_values(size_t count, u64 key, Format format, double deviation = 1) {
  std::vector<double> values(count);
  for (size_t i = 0; i < count; ++i) {
    for (size_t k = 0; k < 4; ++k) values[i] += random_fraction(key, (4 * i) + k) - 0.5;
    values[i] = round_to(format, values[i] * std::numbers::sqrt3 * deviation).value;
  }
  return values;
}

// Uniform within `spread` of `centre`.
inline std::vector<double> spread_values(size_t count, u64 key, double centre = 0, double spread = 1,
                                         Format format = f32) {
  std::vector<double> values(count);
  for (size_t i = 0; i < count; ++i)
    values[i] = round_to(format, centre + (spread * ((2 * random_fraction(key, i)) - 1))).value;
  return values;
}

}  // namespace ulplab
