// The cells of a line of a table.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "lab/read/text.hpp"

namespace ulplab::read {

// ';', a tab or ',', whichever comes first in that order in at least half of the last lines. Otherwise a
// space, which stands for any run of blanks.
char delimiter_of(std::span<const Line> lines, bool decimal_comma);

// Without their quotes and the blanks around them.
std::vector<std::string_view> cells_of(const Line& line, char delimiter, const Numbers& numbers);

// How many cells there are up to the last that is not empty.
size_t filled(std::span<const std::string_view> cells);

// Whether the cell is a number, with a decimal point or a decimal comma.
bool is_numeric(std::string_view cell);

std::string with_decimal_point(std::string_view cell);

// Whether the cell is like 1,234.
bool could_group_thousands(std::string_view cell);

}  // namespace ulplab::read
