#include "experiments/lu/system.hpp"

#include <cmath>

#include <fmt/format.h>

#include "kernels/lu/strategies.hpp"
#include "lab/memory.hpp"
#include "lab/parallel.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab::lu {
namespace {

std::string name_for(const Input& input, const char* label) {
  return input.reading.source.empty() ? label : input.reading.source;
}

void check_finite(const Array& values, size_t columns, const std::string& name) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (is_finite(values[i])) continue;
    throw InputError("{}: the entry in row {}, column {} is not finite in {}", name, (i / columns) + 1,
                     (i % columns) + 1, name_of(values.format()));
  }
}

Array row_sums(const Array& a, size_t n) {
  Array b(a.format(), n);
  parallel_for(n, 64, [&](size_t i) {
    ExactSum sum;
    for (size_t j = 0; j < n; ++j) sum.add(a[(i * n) + j]);
    b.set(i, sum.rounded(a.format()));
  });
  for (size_t i = 0; i < n; ++i) {
    if (!is_finite(b[i]))
      throw InputError("b would be A times ones, but the sum of row {} overflows {}; give `rhs`", i + 1,
                       name_of(a.format()));
  }
  return b;
}

}  // namespace

u64 order_of(const Extents& shape, const Input& matrix) {
  const std::string name = name_for(matrix, "A");
  const bool table = matrix.reading.text_file && shape.size() == 2;
  if (shape.empty() || shape == std::vector<u64>{1}) return 1;
  if (std::ranges::count(shape, 0) > 0) throw InputError("{}: the matrix is empty", name);
  if (shape.size() == 2 && shape[0] == shape[1]) return shape[0];
  const char* advice = shape.size() == 1 ? "; write its rows apart, as in '[[1, 2], [3, 4]]'" : "";
  if (table && shape[0] + 1 == shape[1])
    advice = "; it should have no column of indices or of b, and --skip-lines applies to both A and b";
  if (table && shape[0] == shape[1] + 1) advice = "; if the first row is a heading, give --skip-lines 1";
  throw InputError("{}: the matrix is not square: it is {}{}", name, shape_text(shape), advice);
}

void check_order(u64 n, Format format) {
  if (n == 0 || n > order_limit)
    throw InputError(
        "a matrix of order {} is outside the limits, 1 to {}: it is held dense in memory, and the work grows "
        "as n^3",
        grouped(n), grouped(order_limit));
  // A, the solver's two copies and the factors; the reference needs 8 bytes an entry while those are free.
  require_memory(n * n * 4 * (format.bits() / 8),
                 fmt::format("a dense matrix of order {} and its factors", grouped(n)));
}

System complete_system(Array a, size_t n, Provenance provenance, const std::optional<Input>& rhs) {
  if (rhs && (rhs->tensor.size() != n || (n > 1 && std::ranges::count(rhs->tensor.shape, n) != 1)))
    throw InputError("{}: the matrix is {} by {}, and `rhs` is {}", name_for(*rhs, "b"), n, n,
                     shape_text(rhs->tensor.shape));
  Array b = rhs ? provenance.take(*rhs, a.format(), rhs_keys()) : row_sums(a, n);
  if (rhs) check_finite(b, 1, name_for(*rhs, "b"));
  return {std::move(a), std::move(b), std::move(provenance)};
}

System given_system(Input matrix, const std::optional<Input>& rhs, std::optional<Format> format) {
  Tensor& tensor = matrix.tensor;
  if (const auto root = static_cast<u64>(std::sqrt(tensor.size()));
      matrix.reading.raw && root * root == tensor.size()) {
    tensor.shape = {root, root};
    matrix.reading.notes.emplace_back("taken as a square matrix, row by row");
  }
  const u64 n = order_of(tensor.shape, matrix);
  if (!format && tensor.format != f32 && tensor.format != f64) {
    matrix.reading.notes.push_back(fmt::format("widened exactly from {} to f32", name_of(tensor.format)));
    format = f32;
  }
  check_order(n, format.value_or(tensor.format));
  Provenance provenance;
  Array a = provenance.take(matrix, format, input_keys(0));
  check_finite(a, n, name_for(matrix, "A"));
  System system = complete_system(std::move(a), n, std::move(provenance), rhs);
  system.rounded = system.provenance.inputs[0]["changed"] != 0;
  return system;
}

}  // namespace ulplab::lu
