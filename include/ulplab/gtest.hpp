// GoogleTest matchers for a scalar or a range of float, double, __half or __nv_bfloat16:
//
//   EXPECT_THAT(results, ulplab::WithinUlpError(references, 0.5));   // With <gmock/gmock.h>.
//   EXPECT_TRUE(ulplab::WithinUlpError(references, 0.5)(results));   // Without it.
//
// The reference is copied, and may be wider than the result. A failure names the worst element. A NaN or an
// infinity that the reference does not match fails, whatever the limit is.
#pragma once

#include <initializer_list>

#include "ulplab/detail/matcher.hpp"

namespace ulplab {

// ulp_error(result, reference) <= limit, for each element.
template <class Reference>
[[nodiscard]] auto WithinUlpError(const Reference& reference, double limit) {
  return detail::within<detail::ErrorMeasure>(reference, limit);
}

template <class T>
[[nodiscard]] auto WithinUlpError(std::initializer_list<T> reference, double limit) {
  return detail::within<detail::ErrorMeasure>(reference, limit);
}

// ulp_distance(result, the reference rounded to the result's type) <= limit, for each element.
template <class Reference>
[[nodiscard]] auto WithinUlpDistance(const Reference& reference, double limit) {
  return detail::within<detail::DistanceMeasure>(reference, limit);
}

template <class T>
[[nodiscard]] auto WithinUlpDistance(std::initializer_list<T> reference, double limit) {
  return detail::within<detail::DistanceMeasure>(reference, limit);
}

}  // namespace ulplab
