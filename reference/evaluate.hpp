// The real functions in MPFR. Private to reference/.
#pragma once

#include "reference/function.hpp"
#include "reference/interval.hpp"

namespace ulplab::reference {

using Unary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
using Binary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

// Null if MPFR has no such function.
Unary unary_of(Real function);
Binary binary_of(Real function);

// `rounding` only decides the sign of a sum that cancels exactly.
Interval evaluate(Call call, Rounding rounding, Precision precision);

}  // namespace ulplab::reference
