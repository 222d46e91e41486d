#include "lab/read/matlab.hpp"

#include <algorithm>
#include <array>

#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab::read {
namespace {

// "Columns 1 through 3", and Octave's "Columns 9 and 10:".
bool opens_column_block(std::string_view text) {
  if (!text.starts_with("Columns ")) return false;
  const auto words = split(text.substr(0, text.find(':')), ' ');
  return words.size() == 4 && is_number(words[1]) && (words[2] == "through" || words[2] == "and") &&
         is_number(words[3]);
}

// Octave writes these as rows of values.
constexpr auto plain_types =
    std::to_array<std::string_view>({"scalar", "matrix", "float scalar", "float matrix", "bool"});

}  // namespace

void MatlabGuard::check(const Line& line, const Numbers& numbers) {
  const std::string_view text = trimmed(line.text);
  const auto refuse = [&](std::string_view cause) {
    numbers.refuse(line.number, "{} {}; save the array with writematrix, or with save -ascii -double",
                   in_quotes(text), cause);
  };
  if (text.ends_with('*') && is_number(trimmed(text.substr(0, text.size() - 1))))
    refuse("scales the rounded numbers of a display");
  if (opens_column_block(text)) refuse("starts a block of a display that wraps its rows");
  if (text.find("(:,:,") != std::string_view::npos && text.ends_with('='))
    refuse("starts one page of a display");

  if (text.starts_with("# name: ")) last_name_ = line.number;
  if (text.starts_with("# type: ") && last_name_ > 0 && line.number == last_name_ + 1) {
    if (++variables_ > 1) refuse("starts a second of Octave's variables");
    const std::string_view type = text.substr(text.starts_with("# type: global ") ? 15 : 8);
    if (std::ranges::count(plain_types, type) == 0 && !type.ends_with(" scalar"))
      refuse("is a type that Octave does not save as rows of values");
  }
  if (variables_ > 0 && text.starts_with("# ndims: ")) refuse("says that Octave saved the array by columns");
}

}  // namespace ulplab::read
