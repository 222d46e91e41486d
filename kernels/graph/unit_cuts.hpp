// How much a tensor core's cuts take from a sum. Each loses half a quantum on average, and a quantum is about
// 0.7 of its share of the partial sum.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "kernels/device/host_loop.hpp"
#include "kernels/graph/step_errors.hpp"
#include "kernels/matmul/cards.hpp"
#include "lab/random.hpp"

namespace ulplab::graph {

// A sum of `length` terms, by its total and the sum of their squares.
struct TermSums {
  double length;
  double total;
  double squares;

  // The mean square of its partial sums. In a random order they are a line to the total, with a third of its
  // square, and a bridge, with a sixth of the terms' squares. The bridge is tripled, since data is seldom in
  // a random order.
  [[nodiscard]] ULPLAB_HD double partials() const { return (total * total / 3) + (squares / 2); }

  // 1 if the terms are all equal, and about 1 / sqrt(k) if their signs are random.
  [[nodiscard]] ULPLAB_HD double agreement() const {
    return squares > 0 ? smaller(1.0, magnitude(total) / sqrt(length * squares)) : 0;
  }

  // The cuts of the accumulator all point one way, and those of the terms as far as their signs agree. An FP8
  // unit cuts less often: its sum has no more bits than it aligns, so it loses one only when it grows, and a
  // product of 8 bits loses none unless it is small. Its constants give about twice the error on normal data
  // (calibrated).
  [[nodiscard]] ULPLAB_HD double cut_spread(const StepErrors& errors) const {
    const double run = errors.unit_run;
    const double cuts = errors.in_fp8_unit() ? (run / errors.unit_block / 8) + (sqrt(run) / 2) +
                                                   larger(0.0, (run * agreement()) - (2 * sqrt(run)))
                                             : (run / errors.unit_block) + sqrt(run) + (run * agreement());
    return 0.35 * errors.unit_quantum * sqrt(partials()) * cuts;
  }
};

// The coarsest units, for factors in the step's format.
inline std::array<matmul::Unit, 2> fp8_units(const StepErrors& errors) {
  std::array units{unit_of(matmul::h100, e4m3), unit_of(matmul::ada, e4m3)};
  for (matmul::Unit& unit : units) unit.input = errors.factors[0].format;
  return units;
}

// Skewed or ordered data can lose tens of times what cut_spread says. So the FP8 units themselves add up some
// of the elements, and this is how much to widen it. The factors are batches of m and of n rows, and
// fetch(factor, row, to) reads one.
template <class Fetch>
double fp8_cut_gain(const StepErrors& errors, const Fetch& fetch, std::array<size_t, 3> extents,
                    size_t length) {
  const auto [batch, m, n] = extents;
  constexpr size_t samples = 48;
  constexpr double margin = 1.5;  // For another order, and for the chance of a sample.
  std::vector<double> rows(2 * samples * length);
  for (size_t k = 0; k < samples; ++k) {
    Draws draws{random_bits(0, k)};
    const size_t matrix = draws.below(batch);
    fetch(0, (matrix * m) + draws.below(m), std::span(rows).subspan(2 * k * length, length));
    fetch(1, (matrix * n) + draws.below(n), std::span(rows).subspan(((2 * k) + 1) * length, length));
  }
  std::array<double, samples> ratios{};
  host_loop(samples, [&](size_t k) {
    const auto factors = [&](size_t i) {
      return std::pair(rows[(2 * k * length) + i], rows[(((2 * k) + 1) * length) + i]);
    };
    TermSums sums{static_cast<double>(length), 0, 0};
    for (size_t i = 0; i < length; ++i) {
      const auto [x, y] = factors(i);
      const double weight = errors.factors[0].weight(magnitude(x)) * errors.factors[1].weight(magnitude(y));
      sums.total += x * y;
      sums.squares += weight * weight;
    }
    for (const matmul::Unit& unit : fp8_units(errors)) {
      const double ratio =
          (unit_sum(unit, length, static_cast<size_t>(errors.unit_run), factors) - sums.total) /
          sums.cut_spread(errors);
      if (is_finite(ratio)) ratios.at(k) = larger(ratios.at(k), ratio * ratio);
    }
  });
  return larger(1.0, margin * std::sqrt(std::accumulate(ratios.begin(), ratios.end(), 0.0) / samples));
}

}  // namespace ulplab::graph
