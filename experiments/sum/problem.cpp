#include "experiments/sum/problem.hpp"

#include <algorithm>
#include <cmath>

namespace ulplab::sum {

Problem::Problem(Operation wanted, Array first, std::optional<Array> other)
    : operation(wanted), x(std::move(first)), y(std::move(other)) {
  const size_t n = x.size();
  if (y && y->size() != n)
    throw InputError("a dot product needs arrays of one size, and these have {} and {} values", grouped(n),
                     grouped(y->size()));
  if (n == 0 && (operation == Operation::mean || operation == Operation::variance))
    throw InputError("an empty array has no mean and no variance");

  const reference::Total total = reference::total(x, second(), 0, n);
  truth = total.sum;
  if (n == 0) truth.add(0.0);
  facts = {.n = n, .sum = total.sum.approximate(), .sizes = std::abs(total.sizes.approximate())};
  finite = std::isfinite(facts.sum);
  Extended ratio = facts.sizes == 0 ? 1 : facts.sizes / std::abs(facts.sum);

  if (operation == Operation::mean) truth = truth.over(n);
  if (operation == Operation::variance) {
    const reference::Exact squares = reference::total(x, &x, 0, n).sum;
    truth = reference::Exact::variance(total.sum, squares, n);
    Extended low = x[0];
    Extended high = low;
    for (size_t i = 0; i < n; ++i) {
      low = std::min<Extended>(low, x[i]);
      high = std::max<Extended>(high, x[i]);
    }
    facts.squares = squares.approximate();
    facts.variance = truth.approximate();
    facts.largest = std::max(-low, high);
    facts.width = high - low;
    // Chan, Golub and LeVeque (1983).
    ratio = facts.squares == 0 ? 1 : std::sqrt(facts.squares / n / facts.variance);
  }
  condition = finite ? static_cast<double>(ratio) : quiet_nan();
}

}  // namespace ulplab::sum
