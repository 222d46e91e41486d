// The true values of the real functions. Special cases are those of C's Annex F.
#pragma once

#include "lab/numeric/enclosure.hpp"
#include "lab/numeric/fine.hpp"
#include "lab/numeric/real.hpp"
#include "reference/decision.hpp"

namespace ulplab::reference {

struct Call {
  Real function;
  double x;
  double y = 0;
};

Decision decide(Call call, double got, Format format, Rule rule, Depth depth);

// Whether a screen's claim about the call is true.
bool encloses(Enclosure claim, Call call, Rounding rounding);
bool encloses(Fine claim, Call call, Rounding rounding);

}  // namespace ulplab::reference
