// The arithmetic of one block, for the host and the GPU alike. It is f32's, as in the libraries: a quotient
// or a product of two f32 that is rounded to binary64 and then to f32 is correctly rounded, because 53 >= 2p
// + 2.
#pragma once

#include "kernels/quantize/schemes.hpp"
#include "lab/numeric/grid.hpp"
#include "lab/numeric/quantiser.hpp"
#include "lab/random.hpp"

namespace ulplab::quantize {

ULPLAB_HD double in_f32(double x) { return static_cast<float>(x); }

ULPLAB_HD double saturated(Format format, double x) {
  return Grid{format}(magnitude(x) > format.max_finite() ? with_sign(x < 0, format.max_finite()) : x);
}

// What a block's scale goes by. A NaN, or a number past f32, is infinite.
ULPLAB_HD double size_of(double x) {
  return magnitude(x) <= copy_of<f32>().max_finite() ? magnitude(x) : infinity();
}

// NVFP4's, which lets the largest block have the largest scale.
ULPLAB_HD double global_scale(double largest) {
  return in_f32(largest / (copy_of<e4m3>().max_finite() * copy_of<e2m1>().max_finite()));
}

struct Quantizer {
  Family family;
  Format element;
  ScaleRule rule;
  double least;
  double global = 1;

  // As it is stored. It is NaN for a block that is not finite.
  [[nodiscard]] ULPLAB_HD double scale_for(double largest) const {
    if (!is_finite(largest) || !is_finite(global)) return quiet_nan();
    const double ratio = in_f32(larger(largest, in_f32(least)) / element.max_finite());
    if (family == Family::nvfp4) {
      const Format stored = copy_of<e4m3>();
      const double share = global > 0 ? in_f32(ratio / global) : 0;
      return saturated(stored, rule == ScaleRule::torchao ? larger(share, stored.min_normal()) : share);
    }
    if (rule == ScaleRule::amax) return ratio;
    return power_of_two(larger(-127, smaller(127, exponent_for(largest, ratio))));
  }

  // Before it is rounded to the element's format.
  [[nodiscard]] ULPLAB_HD double quotient(double x, double scale) const {
    if (family == Family::mx) return x * (1 / scale);
    const double divisor = in_f32(scale * global);
    if (divisor == 0) return 0 * x;
    return in_f32(rule == ScaleRule::torchao ? x * in_f32(in_f32(1 / global) / scale) : x / divisor);
  }

  // The product is exact: it has at most 30 bits.
  [[nodiscard]] ULPLAB_HD double value_of(double code, double scale) const { return code * scale * global; }

 private:
  ULPLAB_HD static int ceiling_of(double x) { return exponent_field(x) + ((bits_of(x) << 12) != 0 ? 1 : 0); }

  [[nodiscard]] ULPLAB_HD int exponent_for(double largest, double ratio) const {
    if (rule == ScaleRule::rceil) return ceiling_of(ratio);
    if (rule == ScaleRule::ceil) return ceiling_of(largest) - element.emax();
    // Half an ULP of the element's precision carries into the exponent if rounding would.
    const u64 half = rule == ScaleRule::even ? u64{1} << (51 - element.fraction_bits) : 0;
    return exponent_field(double_of(bits_of(largest) + half)) - element.emax();
  }
};

// A tensor is matrices whose rows run along its last axis. Their last blocks may be short.
struct Blocks {
  u64 matrices = 1;
  u64 rows = 1;  // Of each.
  u64 columns = 1;
  u64 block_rows = whole;
  u64 block_columns = whole;

  [[nodiscard]] ULPLAB_HD u64 across() const {
    return block_columns == whole ? 1 : (columns + block_columns - 1) / block_columns;
  }
  [[nodiscard]] ULPLAB_HD u64 per_matrix() const { return (rows + block_rows - 1) / block_rows; }
  [[nodiscard]] ULPLAB_HD u64 down() const { return block_rows == whole ? 1 : matrices * per_matrix(); }
  [[nodiscard]] ULPLAB_HD u64 count() const { return down() * across(); }

  // Rows are counted through all the matrices.
  [[nodiscard]] ULPLAB_HD u64 holding(u64 row, u64 column) const {
    if (block_rows == whole) return 0;
    const u64 first = block_rows == 1 ? row : (row / rows * per_matrix()) + (row % rows / block_rows);
    return (first * across()) + (block_columns == whole ? 0 : column / block_columns);
  }
};

// What quantising did to some values. The sums are in a unit near the largest, so that no square leaves the
// range.
struct Losses {
  double errors = 0;  // Their squares.
  double values = 0;
  double products = 0;
  double bias = 0;
  double most = 0;  // The largest error, at the least index that has it.
  u64 worst = 0;
  u64 clipped = 0;
  u64 flushed = 0;
  u64 lost = 0;  // They are not finite, or in a block whose scale is not, and are in no other figure.
  u64 hash = 0;

  ULPLAB_HD void add(u64 index, double x, double result, double per_unit) {
    hash += random_bits(bits_of(is_nan(result) ? quiet_nan() : result), index);
    if (!is_finite(result - x)) {
      ++lost;
      return;
    }
    const double error = (result - x) * per_unit;
    errors += error * error;
    values += (x * per_unit) * (x * per_unit);
    products += error * (x * per_unit);
    bias += error;
    flushed += static_cast<u64>(result == 0 && x != 0);
    keep(magnitude(result - x), index);
  }

  // A quotient of the largest element may pass the largest code by its own roundings, which is no clipping.
  ULPLAB_HD void add_quotient(double quotient, Format element) {
    clipped += static_cast<u64>(magnitude(quotient) > element.max_finite() * (1 + 0x1p-20));
  }

  ULPLAB_HD void merge(const Losses& other) {
    errors += other.errors;
    values += other.values;
    products += other.products;
    bias += other.bias;
    clipped += other.clipped;
    flushed += other.flushed;
    lost += other.lost;
    hash += other.hash;
    keep(other.most, other.worst);
  }

 private:
  ULPLAB_HD void keep(double error, u64 index) {
    if (error < most || (error == most && index >= worst)) return;
    most = error;
    worst = index;
  }
};

}  // namespace ulplab::quantize
