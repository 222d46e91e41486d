// The tolerance that separates right results from planted bugs, and what a given one lets through.
#pragma once

#include "lab/envelope.hpp"
#include "lab/record.hpp"

namespace ulplab {

struct NamedEnvelope {
  std::string name;
  Envelope errors;
};

// A suggested tolerance admits this many spreads beyond the last rounding. It is set by the largest spread
// among elements of like size, which is the larger the more of them there are (calibrated).
inline constexpr double honest_margin = 4;

struct ToleranceStudy {
  Format format;
  std::optional<Tolerance> given;
  std::vector<NamedEnvelope> honest;
  Envelope allowed;  // What a conforming result may be off by.
  std::vector<NamedEnvelope> planted;

  // A row's details.tolerance, for an output with these errors.
  [[nodiscard]] Json json(const Envelope& output) const;
};

// For a row's params. It refuses a tolerance that is none.
Json tolerance_json(std::optional<Tolerance> tolerance);

// The next narrower precision, with the range of f32 so that only precision is at stake.
struct Narrower {
  Format format;
  const char* name;
};
std::optional<Narrower> narrower_than(Format format);

}  // namespace ulplab
