// MPFR's judgement of one result.
#pragma once

#include <optional>
#include <string>

#include "ulplab/detail/error.hpp"

namespace ulplab::reference {

enum class Depth : unsigned char {
  rounding,  // The rounding is certain, and the errors are within 2^-40 ULP. For inputs in bulk.
  figures,   // Also every bit of the errors, however small, and the truth in decimal. For witnesses.
};

struct Decision {
  Outcome outcome;
  double rounded = 0;
  std::optional<std::string> exact;  // 40 digits; nothing if the truth lies beyond MPFR's exponents.
};

std::string mpfr_release();

}  // namespace ulplab::reference
