// The tolerance that separates right results from planted bugs, and what a given one lets through.
#pragma once

#include "lab/envelope.hpp"
#include "lab/record.hpp"

namespace ulplab {

struct NamedEnvelope {
  std::string name;
  Envelope errors;
};

// An output passes within this many times the honest error.
inline constexpr double honest_margin = 4;

struct ToleranceStudy {
  Format format;
  std::optional<Tolerance> given;
  std::vector<NamedEnvelope> honest;
  Envelope allowed;  // The honest error with its margin.
  std::vector<NamedEnvelope> planted;

  // A row's details.tolerance, but for what concerns the output itself.
  [[nodiscard]] Json json() const;

  // That part.
  [[nodiscard]] Json of_output(const Envelope& errors) const;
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
