// Linear algebra without rounding. Every double is an integer over a power of two, so it has a residue modulo
// any odd prime, and a minor that is not zero there is not zero at all.
#pragma once

#include <vector>

#include "lab/array.hpp"
#include "lab/progress.hpp"

namespace ulplab::reference {

// The integers modulo a prime in [2^58, 2^59), each held as its product with 2^64 (Montgomery, 1985).
class Field {
 public:
  // Every such prime is as likely as any other.
  explicit Field(u64 key);

  [[nodiscard]] u64 prime() const { return prime_; }
  [[nodiscard]] u64 residue(i64 whole, long scale) const;  // Of whole * 2^scale.
  [[nodiscard]] u64 residue(double x) const;
  [[nodiscard]] u64 inverse(u64 a) const { return power(a, prime_ - 2); }
  [[nodiscard]] u64 multiply(u64 a, u64 b) const { return reduce(static_cast<__uint128_t>(a) * b); }
  [[nodiscard]] u64 subtract(u64 a, u64 b) const { return std::min(a - b, a - b + prime_); }

  // A sum of up to `terms` products.
  static constexpr size_t terms = 32;
  [[nodiscard]] u64 reduce(__uint128_t sum) const {
    const u64 multiple = static_cast<u64>(sum) * prime_inverse_;
    return subtract(static_cast<u64>(sum >> 64),
                    static_cast<u64>(static_cast<__uint128_t>(multiple) * prime_ >> 64));
  }

 private:
  [[nodiscard]] u64 power(u64 base, u64 exponent) const;

  u64 prime_ = 0;
  u64 prime_inverse_ = 1;  // Modulo 2^64.
  u64 one_ = 0;
  std::vector<u64> scales_;  // 2^(k - 1074), times 2^128.
};

struct ModularSolution {
  Field field;
  size_t rank = 0;
  std::vector<u64> x;  // Only at full rank.
  int primes = 0;      // How many were tried.
  double doubt = 0;    // A ceiling on the chance that the true rank is higher. 0 is a proof.
};

// Tries primes until the rank is full, or until three agree that it is not.
ModularSolution solve_modulo_primes(const Array& a, const Array& b, u64 key, const Progress& progress);

}  // namespace ulplab::reference
