// One input, with its true answer.
#pragma once

#include <optional>

#include "experiments/input.hpp"
#include "experiments/sum/bounds.hpp"
#include "reference/exact.hpp"

namespace ulplab::sum {

struct Problem {
  // The other array is for a dot product.
  Problem(Operation wanted, Array first, std::optional<Array> other);

  Operation operation;
  Array x;
  std::optional<Array> y;
  reference::Exact truth;  // For a scan, its last prefix.
  Facts facts;
  bool finite = true;    // The bounds hold only then.
  double condition = 1;  // How many times a relative change in the terms is magnified in the answer.
  Provenance provenance;

  [[nodiscard]] const Array* second() const { return y ? &*y : nullptr; }
};

}  // namespace ulplab::sum
