// Proven bounds on the absolute error of each algorithm. They hold for finite data, without overflow.
#pragma once

#include "kernels/sum/algorithms.hpp"
#include "reference/decision.hpp"
#include "ulplab/detail/format.hpp"

namespace ulplab::sum {

// What the bounds need to know of the data.
struct Facts {
  u64 n = 0;
  Extended sum = 0;      // Of the terms: x, or x y.
  Extended sizes = 0;    // Of their absolute values.
  Extended squares = 0;  // These four are for a variance.
  Extended variance = 0;
  Extended largest = 0;  // max |x|
  Extended width = 0;    // max x - min x
};

// For an algorithm that is not exact, accumulating in one format with its result rounded to another.
// For a scan, the facts are those of one prefix. Infinite if no bound is known for so many values.
double proven_bound(Method method, bool mean, const Facts& facts, Format accumulator, Format result);

// The bound in words, for the record.
const char* bound_source(Method method);

}  // namespace ulplab::sum
