#include "experiments/matmul/edges.hpp"

#include "lab/parallel.hpp"
#include "lab/random.hpp"

namespace ulplab::matmul {
namespace {

constexpr size_t edge_length = 96;

// Its fraction is random, or all zeros or all ones, which make ties, cancellations and long carries.
double edge_value(Format format, int exponent, u64 fraction_kind, bool negative, Draws& draws) {
  const double fraction = std::array{draws.fraction(), 0.0, 1 - 0x1p-40}[fraction_kind];
  const double size = (1 + fraction) * power_of_two(std::clamp(exponent, -300, 300));
  return round_to(format, with_sign(negative, size), {Rounding::toward_zero}).value;
}

// A row has its own scale, spread, density and signs. Returns the exponent of its scale.
int fill_row(std::span<double> row, Format format, Draws draws) {
  const int lowest = format.emin() - format.fraction_bits;
  // Two rows near half of f32's range give products that underflow or overflow there.
  const int centre = std::clamp(draws.among({0, 0, draws.within(lowest, format.emax()), format.emin(),
                                             format.emax(), draws.within(-80, -62), draws.within(58, 65)}),
                                lowest, format.emax());
  const int spread = draws.among({0, 1, 3, 8, 16, format.emax() - lowest});
  const u64 sparsity = draws.among<u64>({1, 1, 1, 2, 8, 48});
  const u64 signs = draws.below(4);
  const u64 fractions = draws.among<u64>({0, 0, 0, 1, 2, 3});
  for (double& x : row) {
    const bool negative = signs < 2 ? draws.below(2) == 0 : signs == 2;
    const int exponent = centre - draws.within(0, spread);
    x = edge_value(format, exponent, fractions == 3 ? draws.below(3) : fractions, negative, draws);
    if (draws.below(sparsity) != 0) x = with_sign(negative, 0);
  }
  for (u64 left = draws.below(24) == 0 ? 1 + draws.below(2) : 0; left > 0; --left) {
    const double special = round_to(format, draws.among({infinity(), -infinity(), quiet_nan()})).value;
    row[draws.below(row.size())] = special;
  }
  return centre;
}

double edge_start(int scale, double first_product, Draws draws) {
  const bool negative = draws.below(2) == 0;
  const u64 kind = draws.below(64);
  if (kind < 12) return with_sign(negative, 0);
  if (kind == 12)
    return draws.among({infinity(), -infinity(), quiet_nan(), f32.max_finite(), -f32.max_finite()});
  if (kind < 20) return round_to(f32, -first_product).value;
  const int exponent = kind < 28 ? draws.among({draws.within(-149, 127), draws.within(-149, -124)})
                                 : scale + draws.within(-28, 28);
  const auto fraction_kind = draws.among<u64>({0, 0, 1, 2});
  return edge_value(f32, exponent, fraction_kind, negative, draws);
}

}  // namespace

Operands edge_cases(Format input, size_t side, u64 seed) {
  Operands operands{{side, edge_length}, {side, edge_length}, std::nullopt};
  const Matrix& c = operands.c.emplace(side, side);
  std::vector<std::array<int, 2>> scales(side);
  for (size_t i = 0; i < side; ++i)
    scales[i] = {fill_row(operands.a.row(i), input, {random_bits(seed, 3 * i)}),
                 fill_row(operands.b.row(i), input, {random_bits(seed, (3 * i) + 1)})};
  parallel_for(side, 16, [&](size_t i) {
    for (size_t j = 0; j < side; ++j)
      c.row(i)[j] = edge_start(scales[i][0] + scales[j][1], operands.a.row(i)[0] * operands.b.row(j)[0],
                               {random_bits(random_bits(seed, (3 * i) + 2), j)});
  });
  return operands;
}

}  // namespace ulplab::matmul
