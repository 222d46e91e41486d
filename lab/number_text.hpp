// Numbers as text, in both directions.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ulplab/detail/rounding.hpp"

namespace ulplab {

struct ParsedNumber {
  double value;
  bool changed;  // The text does not name a value of the format.
};

// Rounds a decimal (1.5e-3, or Fortran's 1.5D-03), a hex float, inf or nan once, straight to the format.
std::optional<ParsedNumber> parse_number(std::string_view text, Format format, Rule rule = {});

// Whether a program that held `value` could have printed this number: they differ by less than a unit of its
// last digit. 0.1 is a print of an f32, and 1.00000001 and 1e300 are not.
bool is_print_of(std::string_view text, double value);

// The text in the spelling that C reads.
std::string c_spelling(std::string_view text);

// Whether parse_number would accept the text.
bool is_number(std::string_view text);

// A count such as 1000, 1e6 or 2^20. `what` names it in the InputError.
u64 parse_count(std::string_view what, std::string_view text);

// Rounded to so many significant decimal digits.
double to_digits(double value, int digits);

// A C hex float, or "inf", "-inf" or "nan".
std::string hex_text(double value);

// The shortest decimal that rounds to this value of the format.
std::string decimal_text(double value, Format format);

}  // namespace ulplab
