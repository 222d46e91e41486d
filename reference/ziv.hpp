// From intervals to decisions, by Ziv's strategy: raise the precision until the answer is certain.
// Private to reference/.
#pragma once

#include <functional>
#include <optional>

#include "reference/decision.hpp"
#include "reference/interval.hpp"

namespace ulplab::reference {

// Encloses one real number, more tightly at each higher precision.
using Truth = std::function<Interval(Precision)>;

// Nothing, if the interval is too wide to tell.
std::optional<Decision> try_decide(const Interval& truth, double got, Format format, Rule rule, Depth depth);

Decision decide(const Truth& truth, double got, Format format, Rule rule, Depth depth);

}  // namespace ulplab::reference
