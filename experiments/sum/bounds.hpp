// Proven bounds on the absolute error of each algorithm. They hold for finite data, without overflow.
#pragma once

#include "kernels/sum/algorithms.hpp"
#include "ulplab/detail/format.hpp"

namespace ulplab::sum {

// Its range holds the square of any sum of doubles.
using Wide = long double;

// What the bounds need to know of the data.
struct Facts {
  u64 n = 0;
  Wide sum = 0;      // Of the terms: x, or x y.
  Wide sizes = 0;    // Of their absolute values.
  Wide squares = 0;  // These four are for a variance.
  Wide variance = 0;
  Wide largest = 0;  // max |x|
  Wide width = 0;    // max x - min x
};

// For an algorithm that is not exact, accumulating in one format with its result rounded to another.
// For a scan, the facts are those of one prefix. Infinite if no bound is known for so many values.
double proven_bound(Method method, bool mean, const Facts& facts, Format accumulator, Format result);

// The bound in words, for the record.
const char* bound_source(Method method);

}  // namespace ulplab::sum
