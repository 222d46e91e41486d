#include "reference/linear/condition.hpp"

#include <numeric>

#include "lab/parallel.hpp"
#include "lab/random.hpp"
#include "reference/linear/refinement.hpp"

namespace ulplab::reference {

// Shrinking corrections prove nothing: a b in the range of A's large singular values hides the small ones. A
// random c does not. Let s be the least singular value, with unit vectors u and v, and c = A y + r. Then
// u.c = s v.y + u.r, so 1/s <= |y| / (|u.c| - |r|). Some entry of u is at least n^-1/2, so for c uniform in
// [-1, 1)^n on a grid of 2^-52, |u.c| < 2^-60 has a chance of at most 2^-60 n^1/2 + 2^-53.
std::optional<Float> inverse_ceiling(const Array& a, size_t n, const Inverse& inverse, u64 key) {
  Vector c;
  for (size_t i = 0; i < n; ++i) c.push_back(exactly((2 * random_fraction(key, i)) - 1));
  Refinement probe(a, inverse, c);
  while (mpfr_cmp_d(probe.residual_norm(), 0x1p-61) > 0) {
    if (!probe.step()) return std::nullopt;
  }
  Float ceiling = one_norm(probe.x());
  mpfr_mul_2si(ceiling, ceiling, 61, MPFR_RNDU);
  return ceiling;
}

// Hager's ascent (1984), which tries the columns where A^-T sign(y) is largest; a small matrix has all tried.
Float inverse_estimate(const Array& a, size_t n, const Inverse& inverse, const Float& ceiling) {
  const auto unit = [n](size_t j) {
    Vector e(n, exactly(0));
    e[j] = exactly(1);
    return e;
  };
  std::vector<size_t> untried(n);
  std::iota(untried.begin(), untried.end(), 0);
  Vector y = inverse.times(Vector(n, exactly(1)), false);
  Float best(64);
  size_t column = 0;
  for (int round = 0, gains = 0; round < 5 && gains >= round && !untried.empty(); ++round) {
    Vector signs;
    for (const Float& entry : y) signs.push_back(exactly(mpfr_signbit(entry) != 0 ? -1 : 1));
    const Vector z = inverse.times(signs, true);
    std::ranges::stable_sort(untried, [&](size_t i, size_t j) { return mpfr_cmpabs(z[i], z[j]) < 0; });
    std::vector<Vector> candidates(n <= 128 ? n : 8);
    parallel_for(candidates.size(), 1, [&](size_t c) {
      candidates[c] = inverse.times(unit(untried[untried.size() - 1 - c]), false);
    });
    for (Vector& candidate : candidates) {
      if (Float norm = one_norm(candidate); mpfr_greater_p(norm, best) != 0) {
        best = std::move(norm);
        column = untried.back();
        y = std::move(candidate);
        gains = round + 1;
      }
      untried.pop_back();
    }
  }
  // The inverse may have few correct digits, so the column is refined to 2^-30 or so.
  Refinement refined(a, inverse, unit(column));
  for (Float error(64); refined.step();) {
    mpfr_mul(error, ceiling, refined.residual_norm(), MPFR_RNDU);
    mpfr_mul_2si(error, error, 30, MPFR_RNDU);
    if (mpfr_lessequal_p(error, one_norm(refined.x())) != 0) break;
  }
  return one_norm(refined.x());
}

}  // namespace ulplab::reference
