// The operations that names, formulas and traces share, in their usual forms.
#pragma once

#include "lab/graph/builder.hpp"

namespace ulplab::graph {

// The axes stay, with an extent of 1.
inline Value sum(const Value& x, const Axes& axes) { return x.builder->reduce(Kind::sum, x, axes); }
inline Value largest(const Value& x, const Axes& axes) { return x.builder->reduce(Kind::largest, x, axes); }

inline double length_of(const Value& x, const Axes& axes) {
  double length = 1;
  for (const i64 axis : resolved(axes, x.shape())) length *= static_cast<double>(x.shape()[axis]);
  return length;
}

// The sum stays in its accumulator until it is divided.
inline Value sum_over(const Value& x, const Axes& axes, double divisor) {
  Builder& builder = *x.builder;
  return builder.one_step(builder.type_for({&x, 1}),
                          [&] { return sum(x, axes) / builder.constant(divisor); });
}

inline Value mean(const Value& x, const Axes& axes) { return sum_over(x, axes, length_of(x, axes)); }

inline Value variance(const Value& x, const Axes& axes, double ddof) {
  const Value deviation = x - mean(x, axes);
  return sum_over(deviation * deviation, axes, larger(0.0, length_of(x, axes) - ddof));
}

// The largest, or 0 where that is infinite.
inline Value finite_largest(const Value& x, const Axes& axes) {
  Builder& builder = *x.builder;
  const Value top = largest(x, axes);
  const Value infinite =
      builder.elementwise(Kind::equal, {builder.elementwise(Kind::abs, {top}), builder.constant(infinity())});
  return where(infinite, builder.constant(0), top);
}

inline Value softmax(const Value& x, const Axes& axes) {
  const Value powers = call(Real::exp, x - largest(x, axes));
  return powers / sum(powers, axes);
}

inline Value log_softmax(const Value& x, const Axes& axes) {
  const Value shifted = x - largest(x, axes);
  return shifted - call(Real::log, sum(call(Real::exp, shifted), axes));
}

inline Value logsumexp(const Value& x, const Axes& axes) {
  const Value top = finite_largest(x, axes);
  return call(Real::log, sum(call(Real::exp, x - top), axes)) + top;
}

// Without the axes that a reduction left.
inline Value squeezed(const Value& x, const Axes& axes) {
  const Axes gone = resolved(axes, x.shape());
  View view = x.view;
  for (size_t k = gone.size(); k-- > 0;) view = view.without(gone[k]);
  return x.seen_as(view);
}

}  // namespace ulplab::graph
