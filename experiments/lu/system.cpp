#include "experiments/lu/system.hpp"

#include <cmath>

#include <fmt/format.h>

#include "kernels/lu/strategies.hpp"
#include "lab/memory.hpp"
#include "lab/names.hpp"
#include "lab/parallel.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab::lu {
namespace {

std::string argument_name(const std::string& text) {
  if (read::Argument(text).pasted) return "the pasted numbers";
  return text == "-" ? "standard input" : printable(text);
}

u64 order_of(const std::vector<u64>& shape, const std::string& name) {
  if (shape.empty() || shape == std::vector<u64>{1}) return 1;
  if (std::ranges::count(shape, 0) > 0) throw InputError("{}: the matrix is empty", name);
  if (shape.size() == 2 && shape[0] == shape[1]) return shape[0];
  const char* advice = shape.size() == 1 ? "; write its rows apart, as in '[[1, 2], [3, 4]]'" : "";
  if (shape.size() == 2 && shape[0] + 1 == shape[1])
    advice = "; it should have no column of indices or of b, and --skip-lines applies to both A and b";
  if (shape.size() == 2 && shape[0] == shape[1] + 1)
    advice = "; if the first row is a heading, give --skip-lines 1";
  throw InputError("{}: the matrix is not square: it is {}{}", name, shape_text(shape), advice);
}

void check_finite(const read::Loaded& loaded, size_t columns, const std::string& name) {
  for (size_t i = 0; i < loaded.array.size(); ++i) {
    if (is_finite(loaded.array[i])) continue;
    throw InputError("{}: the entry in row {}, column {} is not finite in {}", name, (i / columns) + 1,
                     (i % columns) + 1, name_of(loaded.array.format()));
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
      throw InputError("b would be A times ones, but the sum of row {} overflows {}; give --rhs", i + 1,
                       name_of(a.format()));
  }
  return b;
}

}  // namespace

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

System complete_system(Array a, size_t n, Provenance provenance, const std::optional<std::string>& rhs,
                       read::Options reading) {
  if (!rhs) {
    Array b = row_sums(a, n);
    return {std::move(a), std::move(b), std::move(provenance)};
  }
  reading.format = a.format();
  reading.finite = true;
  reading.check_shape = [&](const std::vector<u64>& shape) {
    u64 count = 1;
    for (const u64 extent : shape) count *= extent;
    if (count != n || (n > 1 && std::ranges::count(shape, n) != 1))
      throw InputError("{}: the matrix is {} by {}, and --rhs is {}", argument_name(*rhs), n, n,
                       shape_text(shape));
  };
  read::Loaded b = read::load(*rhs, reading);
  reading.check_shape(b.shape);
  check_finite(b, 1, argument_name(*rhs));
  provenance.add(*rhs, b, "rhs", "rhs_hash");
  return {std::move(a), std::move(b.array), std::move(provenance)};
}

System read_system(const std::string& matrix, const std::optional<std::string>& rhs,
                   const read::Options& reading) {
  const std::string name = argument_name(matrix);
  read::Options options = reading;
  options.whole_table = options.finite = true;
  options.check_shape = [&](const std::vector<u64>& shape) {
    check_order(order_of(shape, name), reading.format.value_or(f32));
  };
  read::Loaded a = read::load(matrix, options);
  if (const auto root = static_cast<u64>(std::sqrt(a.array.size())); a.raw && root * root == a.array.size()) {
    a.shape = {root, root};
    a.notes.emplace_back("taken as a square matrix, row by row");
  }
  const u64 n = order_of(a.shape, name);
  if (a.array.format() != f32 && a.array.format() != f64) {
    a.notes.push_back(fmt::format("widened exactly from {} to f32", name_of(a.array.format())));
    a.array = a.array.in(f32);
  }
  check_order(n, a.array.format());
  check_finite(a, n, name);
  Provenance provenance;
  provenance.add(matrix, a, "input", "hash");
  return complete_system(std::move(a.array), n, std::move(provenance), rhs, reading);
}

}  // namespace ulplab::lu
