#include "experiments/matmul/true_product.hpp"

#include <algorithm>

#include "lab/parallel.hpp"

namespace ulplab::matmul {
namespace {

// Between its inverse and this, a product's error is a double, and 2^28 products add up to no overflow
// (proven).
constexpr double factor_reach = 0x1p450;
static_assert(1 / (factor_reach * factor_reach) >= least_exact_product);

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

TrueProduct::TrueProduct(const Operands& operands, double least_factor, const Device& device)
    : operands_(&operands),
      least_factor_(least_factor),
      estimates_(screen({least_factor}, operands, device)),
      extreme_(has_extreme_values(operands.a, 1 / factor_reach, factor_reach) ||
               has_extreme_values(operands.b, 1 / factor_reach, factor_reach) ||
               (operands.c && has_extreme_values(*operands.c, 0, factor_reach * factor_reach))) {
  // With another screen and the pass, an element takes about 100 bytes. Half of the memory is left to
  // products.
  if (device.gpu && 200 * operands.m() * operands.n() > device.gpu->memory) estimates_ = on_host(estimates_);
}

TrueElements TrueProduct::host_elements() const {
  std::call_once(copied_, [&] { copy_ = on_host(estimates_); });
  return elements_of(copy_);
}

TrueElement TrueProduct::operator[](size_t index) const {
  constexpr u64 few = 1 << 10;
  if (!on_gpu() || fetched_ > few) return host_elements()[index];
  ++fetched_;
  return elements_of(on_host({elements().estimates + index, f64, {4}, {}, estimates_.gpu}))[0];
}

reference::Exact exact_element(const Operands& operands, size_t index) {
  return reference::dot(operands.a.row(index / operands.n()), operands.b.row(index % operands.n()),
                        operands.start(index));
}

}  // namespace ulplab::matmul
