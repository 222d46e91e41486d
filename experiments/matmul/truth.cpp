#include "experiments/matmul/truth.hpp"

#include <algorithm>
#include <atomic>

#include "lab/parallel.hpp"

namespace ulplab::matmul {
namespace {

bool has_extreme_values(const Matrix& matrix, double least, double most) {
  std::atomic<bool> found = false;
  parallel_chunks(matrix.all().size(), [&](size_t begin, size_t end) {
    const auto extreme = [&](double x) {
      return x != 0 && is_finite(x) && (magnitude(x) < least || magnitude(x) > most);
    };
    if (std::ranges::any_of(matrix.all().subspan(begin, end - begin), extreme)) found = true;
  });
  return found;
}

}  // namespace

Truth::Truth(const Operands& operands, double least_factor, const Device& device)
    : operands_(&operands),
      least_factor_(least_factor),
      estimates_(screen({least_factor}, operands, device)),
      extreme_(has_extreme_values(operands.a, 0x1p-450, 0x1p450) ||
               has_extreme_values(operands.b, 0x1p-450, 0x1p450) ||
               (operands.c && has_extreme_values(*operands.c, 0, 0x1p900))) {}

Truth::Known Truth::operator[](size_t index) const {
  const auto [high, low, noise, size] = estimates_.all()[index];
  if (!extreme_ && !is_finite(high)) return {high, 0, 0, size};  // An infinity or a NaN among the operands.
  if (!(size < 0x1p1020)) return {high, 0, infinity(), size};
  const auto steps = static_cast<double>(operands_->k() + 2);
  const double radius = (steps * 0x1p-52 * noise) + (extreme_ ? steps * f64.min_subnormal() : 0);
  const double sum = low == 0 ? high : high + low;
  const double part = sum - high;
  return {sum, (high - (sum - part)) + (low - part), radius, size};
}

reference::Exact exact_element(const Operands& operands, size_t index) {
  return reference::dot(operands.a.row(index / operands.n()), operands.b.row(index % operands.n()),
                        operands.start(index));
}

}  // namespace ulplab::matmul
