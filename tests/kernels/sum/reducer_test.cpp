#include "kernels/sum/reducer.hpp"

#include <numeric>

#include "experiments/sum/choices.hpp"
#include "lab/generate.hpp"
#include "lab/names.hpp"
#include "lab/numeric/arithmetic.hpp"
#include "reference/exact.hpp"
#include "tests/support/rational.hpp"
#include "tests/support/support.hpp"

namespace ulplab::sum {
namespace {

using Floats = std::vector<float>;

Array normal_values(Format format, size_t n, u64 key) {
  return generate(choose_from("generator", "normal", generators), format, n, key);
}

Array any_values(Format format, size_t n, u64 key) {
  Array x(format, n);
  for (size_t i = 0; i < n; ++i) x.set(i, random_value(format, key, i));
  return x;
}

// The definitions, as plainly as they can be written.
float plain_chain(const Floats& x) { return std::accumulate(x.begin() + 1, x.end(), x[0]); }

float plain_tree(const Floats& x) {
  Floats up;
  for (size_t i = 0; i < x.size(); i += 2) up.push_back(i + 1 < x.size() ? x[i] + x[i + 1] : x[i]);
  return x.size() == 1 ? x[0] : plain_tree(up);
}

float plain_strided(const Floats& x) {
  Floats up(x.begin(), x.begin() + ((std::ssize(x) + 1) / 2));
  for (size_t i = up.size(); i < x.size(); ++i) up[i - up.size()] += x[i];
  return x.size() == 1 ? x[0] : plain_strided(up);
}

float plain_coarsened(const Floats& x) {
  Floats runs((x.size() + 15) / 16);
  for (size_t i = 0; i < x.size(); ++i) runs[i / 16] += x[i];
  return plain_tree(runs);
}

float plain_kahan(const Floats& x) {
  float s = 0;
  float c = 0;
  for (const float term : x) {
    const float y = term - c;
    const float t = s + y;
    c = (t - s) - y;
    s = t;
  }
  return s;
}

Floats by_size(Floats x, bool descending) {
  std::ranges::stable_sort(x, [&](float a, float b) {
    return descending ? std::abs(a) > std::abs(b) : std::abs(a) < std::abs(b);
  });
  return x;
}

// Every bit of a result, with all NaNs alike.
std::vector<u64> fingerprint(const Reduced& result) {
  const auto bits = [](double value) { return bits_of(is_nan(value) ? quiet_nan() : value); };
  std::vector<u64> all{bits(result.value)};
  if (result.exact) {
    ExactSum rest = *result.exact;
    for (int part = 0; part < 45; ++part) {
      all.push_back(bits(rest.rounded(f64, 1ULL << 40)));
      rest.add_product(double_of(all.back()), -0x1p40);
    }
    all.push_back(bits(rest.rounded(f64)));
  }
  for (size_t i = 0; result.prefixes && i < result.prefixes->size(); ++i)
    all.push_back(bits((*result.prefixes)[i]));
  return all;
}

double exact_by(Reducer& reducer, Format format) {
  return reducer.run(chosen_algorithms(Operation::sum, {"exact"})[0], false)
      .exact.value_or(ExactSum())
      .rounded(format);
}

// Values that fill the accumulators' cells fastest, among a few that reach their lowest bit.
void expect_full_cells_to_hold(size_t n, const std::function<std::unique_ptr<Reducer>(const Array&)>& place) {
  for (const double value : {0x1.fffffep0, -0x1.fffffffffffffp17, 0x1.fffffffffffffp18}) {
    const Format format = value == 0x1.fffffep0 ? f32 : f64;
    Array x(format, n);
    x.visit([&]<class T>(std::span<T> values) { std::fill_n(values.data(), n, narrowed<T>(value)); });
    for (size_t i = 0; i < n; i += 1001) x.set(i, 0x1.000002p-15);
    EXPECT_EQ(exact_by(*place(x), f64),
              reference::total(x, nullptr, 0, n).sum.decide(0, f64, reference::Depth::rounding).rounded);
  }
}

}  // namespace

TEST(Reducer, EachOrderIsItsDefinition) {
  for (const size_t n : {1, 2, 3, 5, 15, 16, 17, 33, 255, 256, 257, 1000, 4097}) {
    Array x = normal_values(f32, n, n);
    for (size_t i = 3; i < n; i += 3) x.set(i, -x[i / 2]);  // Ties in size, for the sorts' stability.
    const Floats v(x.values<float>().begin(), x.values<float>().end());
    const Floats up = by_size(v, false);
    const Floats down = by_size(v, true);
    const std::map<std::string, float> expected{{"sequential", plain_chain(v)},
                                                {"tree", plain_tree(v)},
                                                {"tree-strided", plain_strided(v)},
                                                {"tree-coarsened", plain_coarsened(v)},
                                                {"kahan", plain_kahan(v)},
                                                {"sorted", plain_chain(up)},
                                                {"sorted-tree", plain_tree(up)},
                                                {"sorted-tree-strided", plain_strided(up)},
                                                {"descending", plain_chain(down)},
                                                {"descending-tree", plain_tree(down)},
                                                {"descending-tree-strided", plain_strided(down)}};
    const auto reducer = host_reducer(x, nullptr);
    for (const auto& [name, value] : expected) {
      EXPECT_EQ(reducer->run(chosen_algorithms(Operation::sum, {name})[0], false).value, value)
          << name << " " << n;
    }
  }
}

TEST(Reducer, EveryScanGivesEveryPrefixOfSmallIntegers) {
  for (size_t n = 1; n < 70; ++n) {
    std::vector<double> values(n);
    std::iota(values.begin(), values.end(), 1);
    const Array x = Array::of(f32, values);
    std::partial_sum(values.begin(), values.end(), values.begin());
    const Reduced expected{.prefixes = Array::of(f32, values)};
    for (const Algorithm& algorithm :
         chosen_algorithms(Operation::scan, {"sequential", "kogge-stone", "brent-kung"})) {
      ASSERT_EQ(fingerprint(host_reducer(x, nullptr)->run(algorithm, false)), fingerprint(expected))
          << algorithm.name << " " << n;
    }
  }
}

TEST(Reducer, SixteenBitArithmeticRoundsOnce) {
  const auto check = []<class T>(T /*type*/) {
    constexpr Format format = format_of<T>();
    for (u64 i = 0; i < 1000; ++i) {
      const double a = random_value(format, 20, i);
      const double b = i % 2 == 0 ? 1.5 : random_value(format, 21, i);  // Half of these products are ties.
      const double c = random_value(format, 22, i);
      const auto product = rational::of(a) * rational::of(b);
      ASSERT_EQ(widened(narrowed<T>(a) + narrowed<T>(c)),
                rational::rounded(format, rational::of(a) + rational::of(c)));
      ASSERT_EQ(widened(narrowed<T>(a) * narrowed<T>(b)), rational::rounded(format, product));
      ASSERT_EQ(widened(fused(narrowed<T>(a), narrowed<T>(b), narrowed<T>(c))),
                rational::rounded(format, product + rational::of(c)));
    }
  };
  check(Half{});
  check(Brain{});
}

TEST(Reducer, TheExactSumsCellsDoNotOverflow) {
  expect_full_cells_to_hold(300000, [](const Array& x) { return host_reducer(x, nullptr); });
}

using GpuReducer = GpuTest;

TEST_F(GpuReducer, GivesTheCpusBitsAroundEveryBlockBoundary) {
  std::vector<size_t> sizes{1, 2, 3, 100003};
  for (const size_t edge : {16, 32, 256, 512, 1024, 2048, 4096, 8192, 65536})
    sizes.insert(sizes.end(), {edge - 1, edge, edge + 1});
  for (const Format format : {f64, f32, f16, bf16}) {
    for (const size_t n : sizes) {
      for (int kind = 0; kind < 3; ++kind) {
        Array x = kind == 1 ? any_values(format, n, n) : normal_values(format, n, n);
        for (size_t i = 0; i < n && kind == 2; ++i)
          x.set(i, round_to(format, x[i] * format.min_normal()).value);
        const Array y = normal_values(format, n, n + 1);
        const auto host = host_reducer(x, &y);
        const auto device = gpu_reducer(x, &y, on_gpu.device.gpu.value_or(Gpu{}));
        for (const Algorithm& algorithm : algorithms) {
          if (algorithm.gpu_only()) continue;
          ASSERT_TRUE(fingerprint(device->run(algorithm, false)) == fingerprint(host->run(algorithm, false)))
              << algorithm.name << " " << name_of(format) << " n " << n << " kind " << kind;
        }
      }
    }
  }
}

using GpuLargeReducer = GpuTest;

TEST_F(GpuLargeReducer, GivesTheCpusBitsWhereATreeNeedsAThirdPass) {
  for (const size_t n : {(1 << 24) - 1, 1 << 24, (1 << 24) + 1}) {
    const Array x = normal_values(f32, n, 1);
    const auto host = host_reducer(x, nullptr);
    const auto device = gpu_reducer(x, nullptr, on_gpu.device.gpu.value_or(Gpu{}));
    for (const Algorithm& algorithm : chosen_algorithms(
             Operation::sum, {"tree", "tree-coarsened", "kahan-parallel", "sorted-tree-strided", "exact"})) {
      EXPECT_EQ(fingerprint(device->run(algorithm, false)), fingerprint(host->run(algorithm, false)))
          << algorithm.name << " " << n;
    }
  }
}

TEST_F(GpuLargeReducer, TheExactSumsCellsDoNotOverflow) {
  expect_full_cells_to_hold(170'000'000, [&](const Array& x) {
    return gpu_reducer(x, nullptr, on_gpu.device.gpu.value_or(Gpu{}));
  });
}

}  // namespace ulplab::sum
