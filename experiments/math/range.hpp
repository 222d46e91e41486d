// The arguments that a user names with --range and --at.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/math/bound.hpp"
#include "lab/box.hpp"

namespace ulplab::math {

// "LO:HI" for every argument, or "LO:HI,LO:HI". The ends are rounded to the format.
std::vector<Span> parse_range(std::string_view text, Format format, int arguments);

// "X" or "X,Y", rounded to the format.
Point parse_point(std::string_view text, Format format, int arguments);

}  // namespace ulplab::math
