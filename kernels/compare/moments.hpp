// The sums behind the relative L2 error, the cosine and the bias, over the pairs that are both finite.
#pragma once

#include "ulplab/detail/portable.hpp"

namespace ulplab::compare {

// Squares may leave binary64's range, so the errors and the references each have a scale: a power of two that
// takes the largest so far to below 4.
struct Moments {
  double error_scale = 0x1p1022;
  double want_scale = 0x1p1022;
  double count = 0;
  double sum = 0;       // Of the errors,
  double errors = 0;    // their squares,
  double products = 0;  // their products with WANT,
  double wants = 0;     // and the squares of that.

  ULPLAB_HD void add(double got, double want) {
    if (!is_finite(got) || !is_finite(want)) return;
    if (!(magnitude(got - want) * error_scale < 4 && magnitude(want) * want_scale < 4)) [[unlikely]]
      rescale(smaller(error_scale, scale_for(got - want)), smaller(want_scale, scale_for(want)));
    const double error =
        is_finite(got - want) ? (got - want) * error_scale : (got * error_scale) - (want * error_scale);
    const double scaled = want * want_scale;
    count += 1;
    sum += error;
    errors += error * error;
    products += error * scaled;
    wants += scaled * scaled;
  }

  ULPLAB_HD void merge(Moments other) {
    rescale(smaller(error_scale, other.error_scale), smaller(want_scale, other.want_scale));
    other.rescale(error_scale, want_scale);
    count += other.count;
    sum += other.sum;
    errors += other.errors;
    products += other.products;
    wants += other.wants;
  }

 private:
  ULPLAB_HD static double scale_for(double x) {
    return 1 / larger(0x1p-1022, smaller(double_of(bits_of(x) & infinity_bits), 0x1p1022));
  }

  ULPLAB_HD void rescale(double of_errors, double of_wants) {
    const double a = of_errors / error_scale;
    const double b = of_wants / want_scale;
    *this = {of_errors, of_wants, count, sum * a, errors * a * a, products * a * b, wants * b * b};
  }
};

}  // namespace ulplab::compare
