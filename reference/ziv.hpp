// From intervals to decisions, by Ziv's strategy: raise the precision until the answer is certain.
// Private to reference/.
#pragma once

#include <functional>
#include <optional>

#include "reference/decision.hpp"
#include "reference/interval.hpp"

namespace ulplab::reference {

// Encloses one real number, more tightly at each higher precision.
using Encloser = std::function<Interval(Precision)>;

// Nothing, if the interval is too wide to tell.
std::optional<Decision> try_decide(const Interval& truth, double got, Format format, Rule rule, Depth depth);

Decision decide(const Encloser& truth, double got, Format format, Rule rule, Depth depth);

// For a composite, whose interval may say nothing at some precisions, and may never part from a tie or a
// value that it equals. Nothing if `most` bits do not settle the rounding.
using PartialEncloser = std::function<std::optional<Interval>(Precision)>;
std::optional<Decision> decide_within(const PartialEncloser& enclose, Precision first, Precision most,
                                      double got, Format format, Depth depth);

}  // namespace ulplab::reference
