// The truth of single numbers that are not one function of doubles.
#pragma once

#include <string>

#include "reference/decision.hpp"

namespace ulplab::reference {

// x y + z. The rule also decides the sign of an exact zero.
Decision decide_fma(double x, double y, double z, double got, Format format, Rule rule, Depth depth);

Decision decide_integer(bool negative, u64 size, double got, Format format, Rule rule, Depth depth);

// Of text that is_number accepts.
Decision decide_text(std::string_view text, double got, Format format, Rule rule);

// got less the text's value, to 17 digits, however small. Nothing unless both are finite.
std::optional<std::string> error_text(std::string_view text, double got);

}  // namespace ulplab::reference
