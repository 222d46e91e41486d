// The cells of a line of a table.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "lab/read/text.hpp"

namespace ulplab::read {

// ';', a tab or ',', whichever comes first in that order in at least half of the last lines. Otherwise a
// space, which stands for any run of blanks.
char delimiter_of(const Line* heading, std::span<const Line> rows, bool decimal_comma,
                  const Numbers& numbers);

// Without their quotes and the blanks around them.
std::vector<std::string_view> cells_of(const Line& line, char delimiter, const Numbers& numbers);

// How many cells there are up to the last that is not empty.
size_t filled(std::span<const std::string_view> cells);

// Whether the cell is a number, with a decimal point or a decimal comma.
bool is_numeric(std::string_view cell);

std::string with_decimal_point(std::string_view cell);

// Whether the cell is like 1,234.
bool could_group_thousands(std::string_view cell);

// Letter case matters only if it tells headings apart.
std::vector<size_t> columns_called(std::span<const std::string_view> headings, std::string_view name);

// "Total" and its like.
bool labels_a_summary(std::string_view cell);

// Empty, or a dash or the like in place of a value.
bool stands_for_nothing(std::string_view cell);

// Like the "$1" of $1,234.50, and unlike a word or a date.
bool could_be_part_of_a_number(std::string_view cell);

// Digits, with at most a sign.
bool is_bare_integer(std::string_view cell);

// Whether the row is "0" or like "0,1,2", which pandas writes above columns that have no names.
bool counts_from_zero(std::span<const std::string_view> cells);

// Whether the row is like "Region,2023,2024" or ",0,1".
bool numbers_its_columns(std::span<const std::string_view> cells);

}  // namespace ulplab::read
