// What a subject is held against: a function of the catalogue, or a formula.
#pragma once

#include "kernels/math/catalogue.hpp"
#include "kernels/math/scan.hpp"
#include "lab/formula/parse.hpp"
#include "reference/decision.hpp"

namespace ulplab::math {

// What the catalogue's function of this name means.
std::optional<Real> meaning_named(std::string_view name);
std::string meaning_name(Real meaning);

// With its constants found.
Parsed read_code(std::string_view text);
Parsed read_reference(std::string_view text, bool as_written = false);

// The function that has this formula as its truth.
Function function_of(std::string name, Format format, const Formula& formula, int arguments);

struct TrueFunction {
  Criteria criteria;
  std::shared_ptr<const Formula> formula;

  // Nothing if no precision within reach settles it, which only a formula can cause. `cost` grows by the
  // work, in ordinary decisions.
  [[nodiscard]] std::optional<reference::Decision> decide(double x, double y, double got,
                                                          reference::Depth depth, u64* cost = nullptr) const;

  // Whether MPFR contradicts what the screen claimed at the tile's audit offset, which has this input.
  [[nodiscard]] bool refutes(const TileReport& report, double x, double y) const;
};

}  // namespace ulplab::math
