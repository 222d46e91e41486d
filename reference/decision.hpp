// MPFR's judgement of one result.
#pragma once

#include <optional>
#include <string>

#include "ulplab/detail/error.hpp"

namespace ulplab {

// For norms and bounds: its range holds the square of any sum of doubles.
using Extended = long double;

}  // namespace ulplab

namespace ulplab::reference {

// In ULP: how far an error at Depth::rounding may be from the true one. The truth then has 44 bits more
// than the format, which leaves a factor of 16.
inline constexpr double bulk_doubt = 0x1p-40;

enum class Depth : unsigned char {
  rounding,  // The rounding is certain, and the errors are within bulk_doubt. For inputs in bulk.
  figures,   // Also every bit of the errors, however small, and the truth in decimal. For witnesses.
};

struct Decision {
  Outcome outcome;
  double rounded = 0;
  std::optional<std::string> exact;  // 40 digits; nothing if the truth lies beyond MPFR's exponents.
};

std::string mpfr_release();

}  // namespace ulplab::reference
