#include "lab/generate.hpp"

#include <algorithm>
#include <cmath>

#include "lab/numeric/elementary.hpp"
#include "lab/parallel.hpp"
#include "lab/random.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab {
namespace {

double uniform(Format /*format*/, u64 key, u64 i) { return random_fraction(key, i); }

// Marsaglia's polar method.
double normal(Format /*format*/, u64 key, u64 i) {
  for (u64 draw = 0;; draw += 2) {
    const double a = (2 * random_fraction(random_bits(key, i), draw)) - 1;
    const double b = (2 * random_fraction(random_bits(key, i), draw + 1)) - 1;
    const double radius = (a * a) + (b * b);
    if (radius > 0 && radius < 1) return a * std::sqrt(std::max(0.0, -2 * logarithm(radius) / radius));
  }
}

double log_uniform(Format format, u64 key, u64 i) {
  const int reach = std::min(40, format.emax() / 2);
  return two_to_the(reach * ((2 * random_fraction(key, i)) - 1));
}

double ones(Format /*format*/, u64 /*key*/, u64 /*i*/) { return 1; }
double harmonic(Format /*format*/, u64 /*key*/, u64 i) { return 1 / static_cast<double>(i + 1); }
double alternating(Format format, u64 key, u64 i) { return with_sign(i % 2 == 1, harmonic(format, key, i)); }

// The first value is the least to which adding 1 does nothing.
double one_large(Format format, u64 /*key*/, u64 i) { return i == 0 ? power_of_two(format.precision()) : 1; }

template <class Value>
Array tabulate(Format format, size_t n, const Value& value) {
  Array array(format, n);
  parallel_chunks(n, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) array.set(i, round_to(format, value(i)).value);
  });
  return array;
}

}  // namespace

const std::array<Generator, 8> generators{{{"uniform", uniform},
                                           {"normal", normal},
                                           {"log-uniform", log_uniform},
                                           {"ones", ones},
                                           {"harmonic", harmonic},
                                           {"alternating", alternating},
                                           {"one-large", one_large},
                                           {"conditioned", nullptr}}};

Array generate(const Generator& generator, Format format, size_t n, u64 key) {
  return tabulate(format, n, [&](size_t i) { return generator.value(format, key, i); });
}

Array generate_weights(Format format, size_t n, u64 key) {
  return tabulate(format, n, [&](size_t i) { return (1 + random_fraction(key, i)) / 2; });
}

// The signs are biased so that the sum is near its target, the sum of the sizes over the condition number.
// A few values, spread through the array, then each take away what remains of the difference, which gains
// p bits each time.
Array generate_conditioned(Format format, size_t n, double condition, const Array* weights, u64 key) {
  Array x = tabulate(format, n, [&](size_t i) {
    const double size = (1 + random_fraction(key, 3 * i)) *
                        power_of_two(-1 - static_cast<int>(random_bits(key, (3 * i) + 1) % 8));
    return with_sign(2 * random_fraction(key, (3 * i) + 2) < 1 - (1 / condition), size);
  });
  const size_t corrections =
      std::min<size_t>(n - std::min<size_t>(n, 1), 2 + (exponent_field(condition) / format.fraction_bits));
  const auto place = [&](size_t k) { return (k + 1) * n / (corrections + 1); };
  const auto weight = [&](size_t i) { return weights != nullptr ? (*weights)[i] : 1; };
  for (size_t k = 0; k < corrections; ++k) x.set(place(k), 0);
  ExactSum sum;
  ExactSum sizes;
  for (size_t i = 0; i < n; ++i) {
    sum.add_product(x[i], weight(i));
    sizes.add_product(magnitude(x[i]), weight(i));
  }
  for (size_t k = 0; k < corrections; ++k) {
    const size_t i = place(k);
    ExactSum excess = sum;
    excess.add(-sizes.rounded(f64) / condition);
    x.set(i, round_to(format, -excess.rounded(f64) / weight(i), {.saturate = true}).value);
    sum.add_product(x[i], weight(i));
    // Only the first is large. Holding the target still after it lets the others converge.
    if (k == 0) sizes.add_product(magnitude(x[i]), weight(i));
  }
  return x;
}

// Fisher and Yates.
Array shuffled(const Array& values, u64 key) {
  Array copy(values.format(), values.size());
  std::ranges::copy(values.bytes(), copy.bytes().begin());
  copy.visit([&](auto span) {
    for (size_t i = 1; i < span.size(); ++i) std::swap(span[i], span[random_bits(key, i) % (i + 1)]);
  });
  return copy;
}

}  // namespace ulplab
