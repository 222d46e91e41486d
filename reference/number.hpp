// The truth of single numbers that are not one function of doubles.
#pragma once

#include <string>

#include "reference/decision.hpp"

namespace ulplab::reference {

// x y + z. The rule also decides the sign of an exact zero.
Decision decide_fma(double x, double y, double z, double got, Format format, Rule rule, Depth depth);

Decision decide_integer(u64 value, double got, Format format, Rule rule, Depth depth);

// Of text that is_number accepts.
Decision decide_text(std::string_view text, double got, Format format, Rule rule);

}  // namespace ulplab::reference
