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
  if (mode.method == Method::model) {
    // A block cuts each of its terms, and then its sum. Cutting never makes a partial sum larger than the
    // scale.
    const Unit unit = h100_unit(mode.input);
    const size_t blocks = (k + unit.block - 1) / unit.block;
    return {(static_cast<double>(k + blocks) * power_of_two(-unit.alignment_bits)) +
                (static_cast<double>(blocks) * power_of_two(-unit.result_bits)),
            "proven for the model: one cut for each term, and two for each block"};
  }
  if (mode.input.bits() >= 32 || mode.result == f16)
    return {gamma(k + 2, mode.result == f16 ? 2 * u : u), "gamma(k + 2), for any order"};
  // Blocks of 4 are the shortest that NVIDIA's units are known to have, and these the fewest bits.
  const size_t cuts = k + (k / 2) + 4;
  return mode.input.bits() == 8
             ? Limit{static_cast<double>(cuts) * 0x1p-13,
                     "assumed: blocks of 4 or more, cut to 13 bits or more"}
             : Limit{gamma(cuts, 0x1p-23), "assumed: blocks of 4 or more, cut to 23 bits or more"};
}

}  // namespace ulplab::matmul
