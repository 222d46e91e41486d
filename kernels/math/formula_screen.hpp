// A formula's screen, on the host and as CUDA text. Its constants must have been found.
#pragma once

#include <functional>
#include <string>

#include "lab/formula/formula.hpp"
#include "lab/numeric/enclosure.hpp"

namespace ulplab::math {

// The second operand is for a function that has one.
Ball host_ball(Real function, Ball a, Ball b);

// The formula must outlive it. Any thread may call it.
std::function<Ball(double x, double y)> host_balls(const Formula& formula);

// Statements that return the Enclosure, or the Fine number, at the doubles x and y.
std::string screen_statements(const Formula& formula, bool is_fine);

}  // namespace ulplab::math
