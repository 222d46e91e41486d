// Rigorous enclosures of the functions that MPFR lacks. Private to reference/.
#pragma once

#include "reference/interval.hpp"

namespace ulplab::reference {

Interval erfcx(double x, Precision precision);
Interval normcdf(double x, Precision precision);
Interval erfinv(double x, Precision precision);
Interval erfcinv(double x, Precision precision);
Interval normcdfinv(double x, Precision precision);
Interval bessel_i(unsigned order, double x, Precision precision);  // Orders 0 and 1.

}  // namespace ulplab::reference
