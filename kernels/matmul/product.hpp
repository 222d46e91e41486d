// A B + C on a device.
#pragma once

#include <optional>
#include <string>

#include "kernels/device/device.hpp"
#include "kernels/matmul/modes.hpp"
#include "kernels/matmul/steps.hpp"
#include "lab/array.hpp"

namespace ulplab::matmul {

// Rows of doubles, whatever format their values are of. They are not set at first.
struct Matrix {
  Matrix(size_t row_count, size_t column_count)
      : rows(row_count), columns(column_count), values(f64, row_count * column_count) {}

  [[nodiscard]] std::span<double> all() const { return values.values<double>(); }
  [[nodiscard]] std::span<double> row(size_t i) const { return all().subspan(i * columns, columns); }

  size_t rows;
  size_t columns;
  Array values;
};

// B is held transposed, so that both run along k.
struct Operands {
  Matrix a;
  Matrix b;
  std::optional<Matrix> c;

  [[nodiscard]] size_t m() const { return a.rows; }
  [[nodiscard]] size_t n() const { return b.rows; }
  [[nodiscard]] size_t k() const { return a.columns; }
  [[nodiscard]] double start(size_t index) const { return c ? c->all()[index] : 0; }
};

struct Product {
  Array values{f32, 0};
  double seconds = 0;
  std::optional<std::string> skipped;  // Why this device does not offer the mode.
};

inline size_t slice_length(const Mode& mode, size_t k) {
  return mode.method == Method::split ? (k + split_count - 1) / split_count : k;
}

// Why this GPU cannot run the mode at any shape, if it cannot.
std::optional<std::string> obstacle(const Mode& mode, const Gpu& gpu);

// The operands must hold values of the mode's formats.
Product multiply(const Mode& mode, const Operands& operands, const Device& device);
Product gpu_multiply(const Mode& mode, const Operands& operands, const Gpu& gpu);

// On the host, through any unit.
Array simulate(const Unit& unit, const Operands& operands);

// An Estimate for each element, as four f64, on the device. Both give the same bits.
Tensor screen(Screen steps, const Operands& operands, const Device& device);
Tensor gpu_screen(Screen steps, const Operands& operands, const Gpu& gpu);

}  // namespace ulplab::matmul
