// Small pieces of text handling that several readers and writers share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ulplab/detail/portable.hpp"

namespace ulplab {

std::string lowercase(std::string_view text);
std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

// With escapes such as \x1b and \u202e for control and direction characters and for bytes that are not UTF-8,
// so that a user's text cannot drive the terminal. The characters in `kept` stay as they are.
std::string printable(std::string_view text, std::string_view kept = "");

// In quotes, printable, and cut short if long: for a message.
std::string in_quotes(std::string_view text);

// Printable, on one line, and with its middle left out if it is longer than `most`.
std::string shortened(std::string text, size_t most);

// As one word of a shell command.
std::string shell_word(std::string_view text);

// 4294967296 as "4,294,967,296".
std::string grouped(u64 count);

// "1 value", "2,000 values".
std::string counted(u64 count, std::string_view noun);

// The items of comma-separated lists.
std::vector<std::string> items_of(const std::vector<std::string>& lists);

}  // namespace ulplab
