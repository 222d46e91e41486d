#include "experiments/matmul/problem.hpp"

#include <fmt/format.h>

#include "lab/generate.hpp"
#include "lab/memory.hpp"
#include "lab/parallel.hpp"
#include "lab/random.hpp"

namespace ulplab::matmul {
namespace {

// Rows that run along k, from an array whose own rows do or do not.
Matrix along_k(const Array& array, size_t rows, size_t k, bool as_stored) {
  Matrix matrix(rows, k);
  parallel_chunks(
      rows,
      [&](size_t begin, size_t end) {
        array.visit([&](auto values) {
          for (size_t j = 0; j < k; ++j) {
            for (size_t i = begin; i < end; ++i)
              matrix.row(i)[j] = widened(values[as_stored ? (i * k) + j : (j * rows) + i]);
          }
        });
      },
      8);
  return matrix;
}

struct Factor {
  Factor(Input given, const char* name, bool along_rows, std::optional<u64> raw_k)
      : input(std::move(given)), as_stored(along_rows) {
    Extents& shape = input.tensor.shape;
    const u64 size = input.tensor.size();
    if (size == 0 || size > array_limit)
      throw InputError("{} is {}", name, size == 0 ? "empty" : "too large");
    if (input.reading.raw && raw_k) {
      if (*raw_k == 0 || size % *raw_k != 0)
        throw InputError("{} has {}, which is no multiple of `k` {}", name, counted(size, "value"), *raw_k);
      shape = as_stored ? Extents{size / *raw_k, *raw_k} : Extents{*raw_k, size / *raw_k};
    }
    if (shape.size() > 2)
      throw InputError("{} is {}, and matmul takes no more than two dimensions", name, shape_text(shape));
    // As in NumPy, a list runs along k on either side.
    k = shape.size() < 2 ? size : shape[as_stored ? 1 : 0];
    rows = size / k;
  }

  Input input;
  bool as_stored;
  u64 k;
  u64 rows;
};

}  // namespace

void check_sizes(Sizes sizes) {
  const auto [m, n, k] = sizes;
  const double work = static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
  if (work == 0 || std::max({m, n, k}) > 1U << 28 || work > 0x1p44)
    throw InputError(
        "m = {}, n = {} and k = {} are outside the limits: each from 1 to 2^28, and m n k at most 2^44",
        grouped(m), grouped(n), grouped(k));
  // The factors as given, rounded and packed; and for each element two estimates, C twice, and the result.
  require_memory((24 * (m + n) * k) + (96 * m * n), fmt::format("a product of {} by {} by {}", m, n, k));
}

Problem given_problem(const Factors& factors, std::optional<Format> format) {
  const Factor a(factors.a, "A", !factors.transpose_a, factors.k);
  const Factor b(factors.b, "B", factors.transpose_b, factors.k);
  const bool raw = a.input.reading.raw || b.input.reading.raw;
  if (factors.k && !raw) throw InputError("`k` gives raw bytes a shape, and these arrays have their own");
  if (a.k != b.k) {
    const char* advice =
        a.k == b.rows && b.input.tensor.shape.size() == 2 ? "; `transpose_b` would make them fit" : "";
    if (raw) advice = "; `k` gives raw bytes a shape";
    throw InputError("the shapes do not fit: A is {}{} and B is {}{}{}", shape_text(a.input.tensor.shape),
                     factors.transpose_a ? ", transposed," : "", shape_text(b.input.tensor.shape),
                     factors.transpose_b ? ", transposed" : "", worded(factors.transpose_b ? "" : advice));
  }
  check_sizes({a.rows, b.rows, a.k});
  Provenance provenance;
  const auto take = [&](Input input, size_t k) {
    const Format working = working_format(input, format);
    return provenance.take(input, working, input_keys(k), k == 0 ? "A" : "B");
  };
  const Array x = take(a.input, 0);
  const Array y = take(b.input, 1);
  if (factors.transpose_a) provenance.params["transpose_a"] = true;
  if (factors.transpose_b) provenance.params["transpose_b"] = true;
  if (factors.k) provenance.params["raw"] = true;
  return {{along_k(x, a.rows, a.k, a.as_stored), along_k(y, b.rows, b.k, b.as_stored), std::nullopt},
          common_format(x.format(), y.format()),
          std::move(provenance)};
}

Problem generate_problem(const std::string& generator, Sizes sizes, Format format, u64 seed) {
  const Generator& chosen = choose_from("generator", generator, std::span(generators).first(4));
  const Array a = generate(chosen, format, sizes.m * sizes.k, random_bits(seed, 0));
  const Array b = generate(chosen, format, sizes.n * sizes.k, random_bits(seed, 1));
  return {{along_k(a, sizes.m, sizes.k, true), along_k(b, sizes.n, sizes.k, true), std::nullopt},
          format,
          {{{"gen", generator}, {"hash", hash_text(a.hash())}, {"hash2", hash_text(b.hash())}}}};
}

void add_start(Problem& problem, const Input& c) {
  const u64 m = problem.operands.m();
  const u64 n = problem.operands.n();
  const Extents& shape = c.tensor.shape;
  const u64 size = c.tensor.size();
  const bool flat = shape.size() < 2 && (size == n || (size == m * n && (n == 1 || c.reading.raw)));
  if (size != 1 && !flat && shape != Extents{m, n} && shape != Extents{1, n})
    throw InputError("the shapes do not fit: A B is {} by {} and `c` is {}", m, n, shape_text(shape));
  // It is the accumulator, which is wide however narrow the factors are.
  const Array given = problem.provenance.take(c, problem.format == f64 ? f64 : f32, start_keys(), "--c");
  const std::span<double> values = problem.operands.c.emplace(m, n).all();
  for (size_t i = 0; i < values.size(); ++i) values[i] = given[i % size];
}

}  // namespace ulplab::matmul
