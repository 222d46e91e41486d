// One linear system, from the user's arrays or from a generator.
#pragma once

#include <optional>

#include "experiments/provenance.hpp"

namespace ulplab::lu {

struct System {
  Array a;  // Square, finite, and in f32 or f64.
  Array b;
  Provenance provenance;

  [[nodiscard]] size_t n() const { return b.size(); }
};

// Refuses an order past the limit, or one that the memory would not hold.
void check_order(u64 n, Format format);

// With b = A times ones, rounded once, unless there is an argument for it.
System complete_system(Array a, size_t n, Provenance provenance, const std::optional<std::string>& rhs,
                       read::Options reading);

System read_system(const std::string& matrix, const std::optional<std::string>& rhs,
                   const read::Options& reading);

}  // namespace ulplab::lu
