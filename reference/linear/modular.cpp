#include "reference/linear/modular.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include <gmp.h>

#include "lab/parallel.hpp"
#include "lab/random.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab::reference {

Field::Field(u64 key) {
  // Below 2^64 GMP's test, that of Baillie and PSW, makes no mistake.
  mpz_t view;
  mp_limb_t limb = 0;
  for (u64 draw = 0; limb == 0 || mpz_probab_prime_p(mpz_roinit_n(view, &limb, 1), 25) == 0; ++draw)
    limb = (random_bits(key, draw) >> 5) | (1ULL << 58) | 1;
  prime_ = limb;
  for (int bits = 1; bits < 64; bits *= 2) prime_inverse_ *= 2 - (prime_ * prime_inverse_);
  one_ = -prime_ % prime_;
  const auto lift = static_cast<u64>(static_cast<__uint128_t>(one_) * one_ % prime_);
  scales_.push_back(multiply(lift, inverse(power(2 * one_ % prime_, 1074))));
  while (scales_.size() < 2048) scales_.push_back(2 * scales_.back() % prime_);
}

u64 Field::power(u64 base, u64 exponent) const {
  u64 result = one_;
  for (; exponent > 0; exponent /= 2, base = multiply(base, base)) {
    if (exponent % 2 == 1) result = multiply(result, base);
  }
  return result;
}

u64 Field::residue(double x) const {
  const u64 size = multiply(std::abs(scaled(x).whole), scales_[scaled(x).scale + 1074]);
  return x < 0 ? subtract(0, size) : size;
}

u64 Field::residue(i64 whole, long scale) const {
  const u64 size = multiply(multiply(std::abs(whole), scales_[1074]),
                            power(residue(scale < 0 ? 0.5 : 2), std::abs(scale)));
  return whole < 0 ? subtract(0, size) : size;
}

namespace {

// [A b], brought to a unit upper trapezoid by exchanges of rows and columns.
class Echelon {
 public:
  Echelon(const Array& a, const Array& b, const Field& field)
      : field_(&field), n_(b.size()), live_(n_), rows_(n_), columns_(n_) {
    std::iota(columns_.begin(), columns_.end(), 0);
    parallel_for(n_, 64, [&](size_t i) {
      rows_[i].resize(n_ + 1, field.residue(b[i]));
      for (size_t j = 0; j < n_; ++j) rows_[i][j] = field.residue(a[(i * n_) + j]);
    });
  }

  size_t rank(const Progress& progress) {
    while (rank_ < live_) {
      progress("exact rank", 1 - std::pow(1 - (static_cast<double>(rank_) / static_cast<double>(n_)), 3));
      const size_t first = rank_;
      while (rank_ < std::min(live_, first + Field::terms)) admit(first);
      update(first);
    }
    return rank_;
  }

  [[nodiscard]] std::vector<u64> solution() const {
    std::vector<u64> y(n_);
    std::vector<u64> x(n_);
    for (size_t i = n_; i-- > 0;) {
      y[i] = rows_[i][n_];
      for (size_t j = i + 1; j < n_; ++j) y[i] = field_->subtract(y[i], field_->multiply(rows_[i][j], y[j]));
      x[columns_[i]] = y[i];
    }
    return x;
  }

 private:
  using Row = std::vector<u64>;

  void clear(Row& row, size_t k) const {
    const Field& field = *field_;
    const u64 factor = row[k];
    const u64* const pivot_row = rows_[k].data();
    for (size_t j = k; factor != 0 && j <= n_; ++j)
      row[j] = field.subtract(row[j], field.multiply(factor, pivot_row[j]));
  }

  // Makes the next row a pivot row, or drops it. The pivot rows from `first` on stay an identity in their
  // own columns, so that any other row's multipliers are simply its entries there.
  void admit(size_t first) {
    Row& row = rows_[rank_];
    for (size_t k = first; k < rank_; ++k) clear(row, k);
    size_t q = rank_;
    while (q < n_ && row[q] == 0) ++q;
    if (q == n_) {
      std::swap(row, rows_[--live_]);
      return;
    }
    std::swap(columns_[rank_], columns_[q]);
    for (size_t i = 0; i < live_ && q != rank_; ++i) std::swap(rows_[i][rank_], rows_[i][q]);
    const u64 inverse = field_->inverse(row[rank_]);
    for (size_t j = rank_; j <= n_; ++j) row[j] = field_->multiply(row[j], inverse);
    for (size_t k = first; k < rank_; ++k) clear(rows_[k], rank_);
    ++rank_;
  }

  // Any row that is still live has a full block of pivot rows above it.
  void update(size_t first) {
    if (rank_ == live_) return;
    std::vector<size_t> touched;
    std::vector<u64> packed;
    for (size_t j = rank_; j <= n_; ++j) {
      const auto block = std::span(rows_).subspan(first, Field::terms);
      if (std::ranges::all_of(block, [j](const Row& row) { return row[j] == 0; })) continue;
      touched.push_back(j);
      for (const Row& row : block) packed.push_back(row[j]);
    }
    parallel_for(live_ - rank_, 16, [&](size_t i) {
      u64* const row = rows_[rank_ + i].data();
      const std::span factors(row + first, Field::terms);
      if (std::ranges::count(factors, 0) == Field::terms) return;
      for (const u64* column = packed.data(); const size_t j : touched) {
        __uint128_t sum = 0;
#pragma GCC unroll 32
        for (const u64 factor : factors.first<Field::terms>())
          sum += static_cast<__uint128_t>(factor) * *column++;
        row[j] = field_->subtract(row[j], field_->reduce(sum));
      }
    });
  }

  const Field* field_;
  size_t n_;
  size_t live_;  // The rows past these depend on the pivot rows.
  size_t rank_ = 0;
  std::vector<Row> rows_;
  std::vector<size_t> columns_;
};

// Scale each row by a power of two to make it whole. By Hadamard's inequality no minor then exceeds the
// product of the rows' lengths, which limits how many of our primes can divide one that is not zero.
double most_prime_factors(const Array& a, size_t n) {
  double bits = 0;
  for (size_t i = 0; i < n; ++i) {
    int high = -1074;
    int low = 1024;
    for (size_t j = 0; j < n; ++j) {
      const auto [whole, scale] = scaled(magnitude(a[(i * n) + j]));
      if (whole == 0) continue;
      high = std::max(high, scale + static_cast<int>(std::bit_width(static_cast<u64>(whole))));
      low = std::min(low, scale + std::countr_zero(static_cast<u64>(whole)));
    }
    if (low < high) bits += high - low + (static_cast<double>(std::bit_width(n)) / 2);
  }
  return std::floor(bits / 58);
}

}  // namespace

ModularSolution solve_modulo_primes(const Array& a, const Array& b, u64 key, const Progress& progress) {
  constexpr double prime_count = 7e15;  // There are 7.1e15.
  const size_t n = b.size();
  ModularSolution result{.field = Field(key), .doubt = 1};
  std::vector<u64> tried;
  for (u64 draw = 0; result.doubt > 0 && result.primes < 3; ++draw) {
    result.field = Field(random_bits(key, draw));
    if (std::ranges::count(tried, result.field.prime()) > 0) continue;
    tried.push_back(result.field.prime());
    Echelon echelon(a, b, result.field);
    result.rank = std::max(result.rank, echelon.rank(progress));
    if (result.rank == n) result.x = echelon.solution();
    result.doubt *= result.rank == n ? 0 : (most_prime_factors(a, n) - result.primes) / prime_count;
    ++result.primes;
  }
  return result;
}

}  // namespace ulplab::reference
