#include <algorithm>

#include "kernels/matmul/product.hpp"
#include "lab/parallel.hpp"
#include "lab/stopwatch.hpp"
#include "lab/vectors.hpp"

namespace ulplab::matmul {
namespace {

constexpr size_t side = 32;

using Staged = std::array<std::array<double, stage>, side>;

void load(Staged& staged, const Matrix& matrix, size_t first, size_t rows, size_t begin, size_t count) {
  for (size_t i = 0; i < rows; ++i) {
    staged[i] = {};
    std::ranges::copy(matrix.row(first + i).subspan(begin, count), staged[i].begin());
  }
}

// Each fma of a chain waits for the one before, so a whole row of chains advances together, in vectors.
template <class T>
void advance_together(const Chain<T>& chain, T* sums, const Staged& a, const Staged& b, size_t rows,
                      size_t count) {
  std::array<std::array<double, side>, stage> by_k{};
  for (size_t j = 0; j < side; ++j) {
    for (size_t k = 0; k < count; ++k) by_k[k][j] = b[j][k];
  }
  for (size_t i = 0; i < rows; ++i) {
    for (size_t k = 0; k < count; ++k) {
      for (size_t j = 0; j < side; ++j) chain.advance(sums[(i * side) + j], &a[i][k], &by_k[k][j], 1);
    }
  }
}

// Over k from `begin` to `end`, in square tiles. Only the slice that has the first k starts from C.
template <class Steps>
void over_tiles(const Steps& steps, const Operands& operands, size_t begin, size_t end,
                std::span<typename Steps::State> states) {
  const size_t n = operands.n();
  const size_t across = (n + side - 1) / side;
  parallel_for(across * ((operands.m() + side - 1) / side), 1, [&](size_t tile) {
    const size_t top = tile / across * side;
    const size_t left = tile % across * side;
    const size_t rows = std::min(side, operands.m() - top);
    const size_t columns = std::min(side, n - left);
    const auto index = [&](size_t e) { return ((top + (e / columns)) * n) + left + (e % columns); };
    std::array<typename Steps::State, side * side> sums{};
    for (size_t e = 0; e < rows * columns; ++e)
      sums[e] = steps.start(begin == 0 ? operands.start(index(e)) : 0);
    Staged a{};
    Staged b{};
    vectorized([&] {
      for (size_t k = begin; k < end; k += stage) {
        const size_t count = std::min<size_t>(stage, end - k);
        load(a, operands.a, top, rows, k, count);
        load(b, operands.b, left, columns, k, count);
        if constexpr (std::is_same_v<Steps, Chain<typename Steps::State>>) {
          if (columns == side) {
            advance_together(steps, sums.data(), a, b, rows, count);
            continue;
          }
        }
        for (size_t i = 0; i < rows; ++i) {
          for (size_t j = 0; j < columns; ++j) {
            auto sum = sums[(i * columns) + j];
            steps.advance(sum, a[i].data(), b[j].data(), static_cast<int>(count));
            sums[(i * columns) + j] = sum;
          }
        }
      }
    });
    for (size_t e = 0; e < rows * columns; ++e) states[index(e)] = sums[e];
  });
}

template <class T>
Array chains(const Mode& mode, const Operands& operands) {
  const size_t length = slice_length(mode, operands.k());
  Array total(mode.result, operands.m() * operands.n());
  const Array slice(mode.result, total.size());
  for (size_t begin = 0; begin < operands.k(); begin += length) {
    over_tiles(Chain<T>(), operands, begin, std::min(operands.k(), begin + length),
               (begin == 0 ? total : slice).template values<T>());
    if (begin > 0)
      std::ranges::transform(total.values<T>(), slice.values<T>(), total.values<T>().begin(), std::plus<T>());
  }
  return total;
}

Matrix flushed(const Matrix& matrix, Format format) {
  Matrix copy(matrix.rows, matrix.columns);
  std::ranges::transform(matrix.all(), copy.all().begin(),
                         [&](double x) { return magnitude(x) < format.min_normal() ? 0 : x; });
  return copy;
}

}  // namespace

Array simulate(const Unit& unit, const Operands& operands) {
  if (unit.flushes_inputs) {
    Unit rest = unit;
    rest.flushes_inputs = false;
    std::optional<Matrix> c;
    if (operands.c) std::ranges::copy(operands.c->all(), c.emplace(operands.m(), operands.n()).all().begin());
    return simulate(rest, {flushed(operands.a, unit.input), flushed(operands.b, unit.input), std::move(c)});
  }
  Array values(f32, operands.m() * operands.n());
  over_tiles(Blocks{unit}, operands, 0, operands.k(), values.values<float>());
  return unit.accumulator == f32 ? std::move(values) : values.in(unit.accumulator);
}

std::optional<std::string> obstacle(const Mode& mode, const Gpu& gpu) {
  if (mode.method == Method::wgmma && gpu.architecture != 90) return "only sm_90a has wgmma";
  if (!mode.gpu_only()) return std::nullopt;
  if (mode.input.bits() == 8) return lacks_architecture(gpu, 89);
  // Asked for TF32 on an older card, cuBLAS would work in f32 and not say so.
  return lacks_architecture(gpu, mode.is_instruction() || mode.input == tf32 || mode.input == bf16 ? 80 : 0);
}

Product multiply(const Mode& mode, const Operands& operands, const Device& device) {
  if (device.gpu) {
    if (auto reason = obstacle(mode, *device.gpu)) return {.skipped = std::move(reason)};
    return gpu_multiply(mode, operands, *device.gpu);
  }
  if (mode.gpu_only()) return {.skipped = "it needs a GPU"};
  const Stopwatch watch;
  if (mode.method == Method::model) return {simulate(mode.unit(), operands), watch.seconds()};
  return {mode.result == f64 ? chains<double>(mode, operands) : chains<float>(mode, operands),
          watch.seconds()};
}

Tensor screen(Screen steps, const Operands& operands, const Device& device) {
  if (device.gpu) return gpu_screen(steps, operands, *device.gpu);
  const size_t count = operands.m() * operands.n();
  Array estimates(f64, 4 * count);
  over_tiles(steps, operands, 0, operands.k(), std::span(estimates.values<Estimate>().data(), count));
  return Tensor::of(std::move(estimates), {count, 4});
}

}  // namespace ulplab::matmul
