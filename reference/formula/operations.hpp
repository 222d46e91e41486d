// The real functions on MPFR intervals. Private to reference/.
#pragma once

#include <optional>

#include "lab/numeric/real.hpp"
#include "reference/interval.hpp"

namespace ulplab::reference {

// Nothing: the arguments are too wide to say anything, even whether the result is NaN.
using Known = std::optional<Interval>;

// 1 or -1 if every member has that sign, and otherwise 0.
int side_of(const Interval& x);

inline bool is_nan_point(const Interval& x) { return mpfr_nan_p(x.low) != 0; }
inline bool is_zero_point(const Interval& x) { return x.is_point() && mpfr_zero_p(x.low) != 0; }

// The sign of a - b, for numbers.
std::optional<int> order(const Interval& a, const Interval& b);

Known absolute(Interval x);
Known apply(Real function, const Interval& argument, Precision precision);
Known apply(Real function, const Interval& x, const Interval& y, Precision precision);

}  // namespace ulplab::reference
