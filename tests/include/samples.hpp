// The public headers' four types, and seeded cases for them.
#pragma once

#include <bit>
#include <cmath>

#if __has_include(<cuda_fp16.h>)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#else
// The headers read only the bits, so without a toolkit these stand in.
struct __half {  // NOLINT(bugprone-reserved-identifier)
  unsigned short bits;
};
struct __nv_bfloat16 {  // NOLINT(bugprone-reserved-identifier)
  unsigned short bits;
};
#endif

#include "lab/random.hpp"
#include "tests/support/support.hpp"
#include "ulplab/detail/error.hpp"
#include "ulplab/detail/value_types.hpp"

namespace ulplab::samples {

// Calls action(as, format), where as(x) is the value x of the format in its C++ type.
template <class Action>
void for_each_type(const Action& action) {
  const auto visit = [&]<class T>(T, Format format) {
    SCOPED_TRACE(testing::Message() << "precision " << format.precision());
    action([=](double x) { return std::bit_cast<T>(static_cast<WordOf<T>>(encode(format, x))); }, format);
  };
  visit(double{}, f64);
  visit(float{}, f32);
  visit(__half{}, f16);
  visit(__nv_bfloat16{}, bf16);
}

struct Case {
  double result;  // A finite value of the format.
  double reference;
};

// In turn: unrelated, a few steps apart, near a tie, and among the subnormals.
inline Case finite_case(Format format, u64 index) {
  const double x = random_value(format, 1, index);
  const double noise = random_fraction(2, index) - 0.5;
  const double unit = ulp(format, x);
  const double least = format.min_subnormal();
  switch (index % 4) {
    case 0: return {x, random_value(format, 3, index)};
    case 1: return {x, x + (8 * noise * unit)};
    case 2: return {x, x + ((0.5 + (std::round(4 * noise) * 0x1p-20)) * unit)};
    default: return {std::round(40 * random_fraction(4, index)) * least, 40 * noise * least};
  }
}

}  // namespace ulplab::samples
