// The true values of a formula. Nothing is compiled: its nodes are interpreted in MPFR intervals.
#pragma once

#include <optional>

#include "lab/formula/formula.hpp"
#include "lab/numeric/enclosure.hpp"
#include "lab/numeric/fine.hpp"
#include "reference/decision.hpp"

namespace ulplab::reference {

struct FormulaCall {
  const Formula* formula;
  int node;
  double x = 0;
  double y = 0;
};

// Nothing if 6,144 bits do not settle the rounding, as when a part overflows MPFR or the value is on a tie.
// `cost` grows by 1 for each precision that is tried, and by its square above 384 bits.
std::optional<Decision> decide(const FormulaCall& call, double got, Format format, Depth depth,
                               u64* cost = nullptr);

// Whether MPFR proves the claim false.
bool refutes(Ball claim, const FormulaCall& call);
bool refutes(Enclosure claim, const FormulaCall& call);
bool refutes(Fine claim, const FormulaCall& call);

// Sets the formula's constants.
void find_constants(Formula& formula);

}  // namespace ulplab::reference
