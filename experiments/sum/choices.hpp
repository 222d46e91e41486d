// The names in the options, checked.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/sum/algorithms.hpp"
#include "ulplab/detail/format.hpp"

namespace ulplab::sum {

Operation operation_named(std::string_view name);
std::string name_of(Operation operation);

// All of the operation's algorithms, if none is named.
std::vector<Algorithm> chosen_algorithms(Operation operation, const std::vector<std::string>& names);

// The working format, unless the user asks for a wider one. Formats without arithmetic use f32.
Format accumulator_for(Format format, std::optional<Format> asked);

}  // namespace ulplab::sum
