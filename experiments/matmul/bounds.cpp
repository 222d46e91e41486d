#include "experiments/matmul/bounds.hpp"

#include "kernels/matmul/product.hpp"

namespace ulplab::matmul {
namespace {

// (1 + u)^n - 1 <= n u / (1 - n u): Higham, Accuracy and Stability of Numerical Algorithms, 3.1.
double gamma(size_t roundings, double u) {
  const double first = static_cast<double>(roundings) * u;
  return first < 1 ? first / (1 - first) : infinity();
}

}  // namespace

Limit accumulation_limit(const Mode& mode, size_t k) {
  const double u = mode.result.unit_roundoff();
  if (mode.method == Method::fma) return {gamma(k, u), "proven: gamma(k)"};
  // A term meets the roundings of one slice and of the additions, and any of all k may underflow.
  if (mode.method == Method::split)
    return {gamma(slice_length(mode, k) + split_count, u), "proven: gamma(k / 8 + 8)"};
  if (mode.method == Method::model && mode.result == f32) {
    const Unit unit = mode.unit();
    const size_t blocks = (k + unit.block - 1) / unit.block;
    // Each half of a block cuts its terms and its sum, and the second cuts the first one's sum again. The
    // additions to nearest then act on terms that those cuts have made no larger.
    if (unit.widens) {
      return {((unit.block + 1) * power_of_two(-unit.alignment_bits)) +
                  (2 * power_of_two(-unit.result_bits)) + gamma(blocks, u),
              "proven for the model: the cuts of one block, and one rounding for each block"};
    }
    // A block cuts each of its terms, and then its sum. Cutting never makes a partial sum larger than the
    // scale.
    return {(static_cast<double>(k + blocks) * power_of_two(-unit.alignment_bits)) +
                (static_cast<double>(blocks) * power_of_two(-unit.result_bits)),
            "proven for the model: one cut for each term, and two for each block"};
  }
  if (mode.input.bits() >= 32 || mode.result == f16)
    return {gamma(k + 2, mode.result == f16 ? 2 * u : u), "gamma(k + 2), for any order"};
  // Assumed: the shortest block, and the fewest bits, that any of NVIDIA's units is known to have. There is a
  // cut for each term, and two for each block.
  constexpr size_t least_block = 4;
  constexpr double fp8_cut = 0x1p-13;
  constexpr double wider_cut = 0x1p-23;
  const size_t cuts = k + (2 * k / least_block) + least_block;
  return mode.input.bits() == 8
             ? Limit{static_cast<double>(cuts) * fp8_cut,
                     "assumed: blocks of 4 or more, cut to 13 bits or more"}
             : Limit{gamma(cuts, wider_cut), "assumed: blocks of 4 or more, cut to 23 bits or more"};
}

}  // namespace ulplab::matmul
