// C's expressions, read as formulas over the real numbers.
#pragma once

#include <functional>

#include "lab/formula/formula.hpp"

namespace ulplab {

inline constexpr size_t expression_length_limit = 4096;
inline constexpr int expression_nesting_limit = 64;

// Macros of <math.h> and <float.h> that an expression may use, each with its definition.
inline constexpr auto named_constants =
    std::to_array<std::pair<const char*, const char*>>({{"M_PI", "3.14159265358979323846"},
                                                        {"M_PI_2", "1.57079632679489661923"},
                                                        {"M_PI_4", "0.78539816339744830962"},
                                                        {"M_1_PI", "0.31830988618379067154"},
                                                        {"M_2_PI", "0.63661977236758134308"},
                                                        {"M_2_SQRTPI", "1.12837916709551257390"},
                                                        {"M_SQRT2", "1.41421356237309504880"},
                                                        {"M_SQRT1_2", "0.70710678118654752440"},
                                                        {"M_E", "2.7182818284590452354"},
                                                        {"M_LN2", "0.69314718055994530942"},
                                                        {"M_LN10", "2.30258509299404568402"},
                                                        {"M_LOG2E", "1.4426950408889634074"},
                                                        {"M_LOG10E", "0.43429448190325182765"},
                                                        {"FLT_MAX", "0x1.fffffep127f"},
                                                        {"FLT_MIN", "0x1p-126f"},
                                                        {"FLT_EPSILON", "0x1p-23f"}});

struct Operand {
  std::string text;
  int step;  // -1 for a variable or a literal.
};

// One operation of the text.
struct Step {
  std::string text;
  size_t begin;
  int node;
  bool integer;
  std::string operation;  // An operator, "?", a function's name, or nothing for a cast.
  std::vector<Operand> operands;
};

struct Parsed {
  Formula formula;
  std::vector<Step> steps;  // Operands come first.
};

struct Dialect {
  const char* option;  // It names the text in a message, as "`ref`".
  bool exact;  // Decimals are exact and pi is known. Otherwise a literal has the value that C gives it.
  std::function<std::optional<Real>(std::string_view name)> function_named;
  bool as_written = false;
};

// Refuses text that is past the limits, or empty.
void check_expression(std::string_view text, const char* option);

// Throws an InputError that shows the place.
[[noreturn]] void refuse_at(std::string_view text, const char* option, size_t at, std::string_view cause);

// An InputError points at the column.
Parsed parse_formula(std::string_view text, const Dialect& dialect);

// Whether the text has this word, other than as part of a longer one.
bool mentions(std::string_view text, std::string_view word);

}  // namespace ulplab
