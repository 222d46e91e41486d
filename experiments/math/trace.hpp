// An expression at one input, step by step: which operation lost the digits, and what would keep them.
#pragma once

#include "experiments/math/subjects.hpp"

namespace ulplab::math {

inline constexpr size_t step_limit = 100;

// The texts that the device must evaluate. None if there are more steps than the limit.
std::vector<std::string> parts_to_trace(std::string_view text, const Parsed& parsed);

// The row's `steps` and `better`, from the values of those texts.
Json trace_details(const Subject& subject, double x, double y, double got,
                   std::span<const user::Part> values);

}  // namespace ulplab::math
