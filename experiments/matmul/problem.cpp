#include "experiments/matmul/problem.hpp"

#include <fmt/format.h>

#include "experiments/sum/generate.hpp"
#include "lab/memory.hpp"
#include "lab/names.hpp"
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

// The three may each have their own format.
void add_input(Provenance& provenance, const char* label, const std::string& argument,
               const read::Loaded& loaded, const char* name, const char* hash) {
  provenance.add(argument, loaded, name, hash);
  provenance.inputs.back().update({{"label", label}, {"format", name_of(loaded.array.format())}});
}

struct Factor {
  read::Loaded loaded;
  bool as_stored;

  // As in NumPy, a list runs along k on either side.
  [[nodiscard]] u64 k() const {
    return loaded.shape.size() < 2 ? loaded.array.size() : loaded.shape[as_stored ? 1 : 0];
  }
  [[nodiscard]] u64 rows() const { return loaded.array.size() / k(); }
};

Factor read_factor(const std::string& text, const char* name, bool as_stored, std::optional<u64> k,
                   read::Options reading) {
  reading.whole_table = true;
  reading.check_shape = [](const std::vector<u64>& shape) { check_sizes({shape[0], 1, shape[1]}); };
  read::Loaded loaded = read::load(text, reading);
  const u64 size = loaded.array.size();
  if (size == 0) throw InputError("{} is empty", name);
  if (loaded.raw && k) {
    if (*k == 0 || size % *k != 0)
      throw InputError("{} has {}, which is no multiple of --k {}", name, counted(size, "value"), *k);
    loaded.shape = as_stored ? std::vector{size / *k, *k} : std::vector{*k, size / *k};
  }
  if (loaded.shape.size() > 2)
    throw InputError("{} is {}, and matmul takes no more than two dimensions", name,
                     shape_text(loaded.shape));
  return {std::move(loaded), as_stored};
}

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

Problem read_problem(const Files& files, const read::Options& reading) {
  Factor a = read_factor(files.a, "A", !files.transpose_a, files.k, reading);
  Factor b = read_factor(files.b, "B", files.transpose_b, files.k, reading);
  // Text has no type of its own, so beside f64 it is read as that.
  for (const auto& [own, other, text, name] : {std::tuple(&a, &b, files.a, "A"), {&b, &a, files.b, "B"}}) {
    const read::Argument argument(text);
    if (other->loaded.array.format() != f64 || own->loaded.array.format() == f64 ||
        own->loaded.changed == 0 || argument.stored)
      continue;
    if (argument.path == "-")
      throw InputError("{} is text on standard input, beside an f64 array; give --format", name);
    read::Options wider = reading;
    wider.format = f64;
    *own = read_factor(text, name, own->as_stored, files.k, wider);
  }
  if (files.k && !a.loaded.raw && !b.loaded.raw)
    throw InputError("--k gives raw bytes a shape, and these files have their own");
  if (a.k() != b.k()) {
    const char* advice =
        a.k() == b.rows() && b.loaded.shape.size() == 2 ? "; --transpose-b would make them fit" : "";
    if (a.loaded.raw || b.loaded.raw) advice = "; --k gives raw bytes a shape";
    throw InputError("the shapes do not fit: A is {}{} and B is {}{}{}", shape_text(a.loaded.shape),
                     files.transpose_a ? ", transposed," : "", shape_text(b.loaded.shape),
                     files.transpose_b ? ", transposed" : "", files.transpose_b ? "" : advice);
  }
  check_sizes({a.rows(), b.rows(), a.k()});
  Provenance provenance;
  add_input(provenance, "A", files.a, a.loaded, "input", "hash");
  add_input(provenance, "B", files.b, b.loaded, "input2", "hash2");
  if (files.transpose_a) provenance.params["transpose_a"] = true;
  if (files.transpose_b) provenance.params["transpose_b"] = true;
  if (files.k) provenance.params["raw"] = true;
  const Format first = a.loaded.array.format();
  const Format second = b.loaded.array.format();
  const Format common = first == f64 || second == f64 ? f64 : f32;
  return {{along_k(a.loaded.array, a.rows(), a.k(), a.as_stored),
           along_k(b.loaded.array, b.rows(), b.k(), b.as_stored), std::nullopt},
          first == second ? first : common,
          std::move(provenance)};
}

Problem generate_problem(const std::string& generator, Sizes sizes, Format format, u64 seed) {
  const sum::Generator& chosen = choose_from("generator", generator, std::span(sum::generators).first(4));
  const Array a = sum::generate(chosen, format, sizes.m * sizes.k, random_bits(seed, 0));
  const Array b = sum::generate(chosen, format, sizes.n * sizes.k, random_bits(seed, 1));
  return {{along_k(a, sizes.m, sizes.k, true), along_k(b, sizes.n, sizes.k, true), std::nullopt},
          format,
          {{{"gen", generator}, {"hash", hash_text(a)}, {"hash2", hash_text(b)}}}};
}

void add_start(Problem& problem, const std::string& c, read::Options reading) {
  const u64 m = problem.operands.m();
  const u64 n = problem.operands.n();
  // It is the accumulator, which is wide however narrow the factors are.
  reading.format = problem.format == f64 ? f64 : f32;
  reading.whole_table = true;
  reading.check_shape = [](const std::vector<u64>& shape) { check_sizes({shape[0], shape[1], 1}); };
  const read::Loaded loaded = read::load(c, reading);
  const u64 size = loaded.array.size();
  const bool flat = loaded.shape.size() < 2 && (size == n || (size == m * n && (n == 1 || loaded.raw)));
  if (size != 1 && !flat && loaded.shape != std::vector{m, n} && loaded.shape != std::vector{u64{1}, n})
    throw InputError("the shapes do not fit: A B is {} by {} and --c is {}", m, n, shape_text(loaded.shape));
  const std::span<double> values = problem.operands.c.emplace(m, n).all();
  for (size_t i = 0; i < values.size(); ++i) values[i] = loaded.array[i % size];
  add_input(problem.provenance, "--c", c, loaded, "c", "c_hash");
}

}  // namespace ulplab::matmul
