// Holding the screen of binary64 to MPFR. Private to reference/.
#pragma once

#include "lab/numeric/fine.hpp"
#include "reference/ziv.hpp"

namespace ulplab::reference {

// Whether MPFR proves the claim false.
bool refutes(Fine claim, const PartialEncloser& truth);

}  // namespace ulplab::reference
