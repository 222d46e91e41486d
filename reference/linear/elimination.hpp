// Approximate inverses of A, of rising cost. Nothing that they give is trusted. Private to reference/.
#pragma once

#include <memory>
#include <vector>

#include "lab/array.hpp"
#include "lab/progress.hpp"
#include "reference/interval.hpp"

namespace ulplab::reference {

using Vector = std::vector<Float>;

class Inverse {
 public:
  Inverse() = default;
  Inverse(const Inverse&) = delete;
  Inverse& operator=(const Inverse&) = delete;
  virtual ~Inverse() = default;

  // A^-1 v or A^-T v, to 53 bits. It may hold infinities and NaN.
  [[nodiscard]] virtual Vector times(const Vector& v, bool transposed) const = 0;
  [[nodiscard]] virtual int bits() const = 0;
};

inline constexpr int inverse_grades = 6;

// Null if that elimination meets a zero pivot.
std::unique_ptr<Inverse> approximate_inverse(const Array& a, size_t n, int grade, const Progress& progress);

}  // namespace ulplab::reference
