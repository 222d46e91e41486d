// The textbook cures for a sum with 1 that cancels or absorbs. They are only candidates, to be measured.
#pragma once

#include "lab/formula/parse.hpp"

namespace ulplab {

// The whole text with one step rewritten, for each step that has a cure.
std::vector<std::string> remedies(std::string_view text, const std::vector<Step>& steps);

}  // namespace ulplab
