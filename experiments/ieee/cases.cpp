#include "experiments/ieee/cases.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "lab/random.hpp"
#include "ulplab/detail/error.hpp"

namespace ulplab::ieee {
namespace {

constexpr u64 random_cases = 8192;

std::vector<u64> edge_codes(Format format) {
  const int top = (1 << format.exponent_bits) - 1;
  const int one = format.bias;
  const int p = format.precision();
  const u64 ones = format.fraction_mask();
  const u64 half = (ones + 1) / 2;
  std::set<u64> codes;
  for (const int field : {0, 1, 2, p, one / 2, one - p - 1, one - p, one - 1, one, one + 1, one + p,
                          one + (one / 2), top - 2, top - 1, top}) {
    for (const u64 fraction : {0ULL, 1ULL, 2ULL, half - 1, half, half + 1, ones / 3, ones - 1, ones}) {
      const u64 code = (static_cast<u64>(std::clamp(field, 0, top)) << format.fraction_bits) | fraction;
      codes.insert({code, code | format.sign_mask()});
    }
  }
  return {codes.begin(), codes.end()};
}

struct ValueDraws : Draws {
  Format format;

  u64 pattern() { return bits() & ((2 * format.sign_mask()) - 1); }
  double signed_value(u64 code) { return with_sign(below(2) == 0, decode(format, code)); }
  double finite() { return signed_value(below(format.max_code() + 1)); }
  double near_one() { return signed_value(encode(format, 1) + below(format.fraction_mask() + 1)); }
};

void add_ties(std::vector<Operands>& cases, Format format, ValueDraws& draw) {
  const double epsilon = 2 * format.unit_roundoff();
  for (int k = 0; k < 1024; ++k) {
    const double x = draw.finite();
    const double a = draw.near_one();
    const double b = draw.near_one();
    const double nudge = std::array{1.0, 1 + epsilon, 1 - (epsilon / 2)}[k % 3];
    const double tiny = std::array{0.0, format.min_subnormal(), -format.min_subnormal()}[k % 3];
    const double subnormal = draw.signed_value(draw.below(format.fraction_mask()));
    const double short_value =
        with_sign(k % 2 == 0, static_cast<double>(1 + draw.below(1ULL << (format.precision() / 2))));
    const double step = (k % 128) * epsilon;
    for (const auto& [first, second, third] : std::initializer_list<std::array<double, 3>>{
             {x, with_sign(a < 0, ulp(format, x) / 2 * nudge), 0},  // A sum at or beside a tie.
             {x, -x * nudge, 0},                                    // A sum that cancels.
             {a, 1.5, tiny},                                        // A product at a tie, which z may break.
             {a, b, -a * b},                                        // The rounding error of a product.
             {ulp(format, x) / 2, nudge, x},                        // A fused sum at or beside a tie.
             {subnormal, 0.5 * nudge, tiny},                        // Ties among the subnormals, by a product
             {subnormal, 2 * nudge, 0},                             // and by a quotient.
             {short_value * short_value, short_value, 0},           // An exact root and quotient.
             {1 + step, 1 - (step / 2), -1},                        // A root and a quotient just off a tie.
             {1, 1 - (step / 2), 0}}) {
      cases.push_back(words_of(format, first, second, third));
    }
  }
}

}  // namespace

Operands words_of(Format format, double x, double y, double z) {
  const auto word = [&](double value) { return encode(format, round_to(format, value).value); };
  return {word(x), word(y), word(z)};
}

std::vector<Operands> arithmetic_cases(Format format, int arity, u64 seed) {
  const std::vector<u64> edges = edge_codes(format);
  ValueDraws draw{{seed}, format};
  std::vector<Operands> cases;
  for (const u64 x : edges) {
    for (const u64 y : arity == 1 ? std::vector<u64>{0} : edges)
      cases.push_back({x, y, edges[draw.below(edges.size())]});
  }
  // Every combination of zeros, infinities and NaN.
  const std::array specials{0.0, -0.0, 1.0, -1.0, infinity(), -infinity(), quiet_nan(), format.max_finite()};
  for (size_t i = 0; i < 512; ++i)
    cases.push_back(words_of(format, specials[i % 8], specials[i / 8 % 8], specials[i / 64]));
  add_ties(cases, format, draw);
  for (u64 i = 0; i < random_cases; ++i) {
    cases.push_back({draw.pattern(), draw.pattern(), draw.pattern()});
    cases.push_back(words_of(format, draw.near_one(), draw.near_one(), draw.near_one()));
  }
  // Without the words that the operation does not read, some cases are the same.
  for (Operands& operands : cases) std::fill(operands.begin() + arity, operands.end(), 0);
  std::ranges::sort(cases);
  cases.erase(std::ranges::unique(cases).begin(), cases.end());
  return cases;
}

std::vector<Operands> conversion_cases(Format from, Format to, u64 seed) {
  ValueDraws draw{{seed}, from};
  std::vector<u64> targets;
  for (u64 i = 0; i <= std::min(to.max_code(), u64{1} << 15); ++i)
    targets.push_back(to.bits() <= 16 ? i : draw.below(to.max_code()));
  targets.insert(targets.end(), {0, 1, to.fraction_mask(), to.fraction_mask() + 1, to.max_code()});

  std::vector<u64> codes = edge_codes(from);
  for (const u64 target : targets) {
    const double value = decode(to, target);
    const u64 sign = draw.below(2) * from.sign_mask();
    for (const double point : {value, value + (ulp(to, value) / 2)}) {
      const u64 code = encode(from, point);
      codes.insert(codes.end(), {sign | code, sign | (code + 1), sign | (code - std::min<u64>(code, 1))});
    }
  }
  for (u64 i = 0; i < random_cases; ++i) codes.push_back(draw.pattern());
  std::ranges::sort(codes);
  codes.erase(std::ranges::unique(codes).begin(), codes.end());
  std::vector<Operands> cases;
  for (const u64 code : codes) {
    if (to.has_nan() || !is_nan(decode(from, code))) cases.push_back({code, 0, 0});
  }
  return cases;
}

std::vector<Operands> integer_cases(int bits, Format to, u64 seed) {
  std::set<u64> values;
  for (u64 i = 0; i < 4096; ++i) values.insert({i, random_bits(seed, i) >> (64 - bits) >> (i % bits)});
  for (int power = 3; power < bits; ++power) {
    const u64 half_step = power >= to.precision() ? 1ULL << (power - to.precision()) : 0;
    for (const u64 centre : {1ULL << power, (1ULL << power) + half_step, (1ULL << power) + (3 * half_step),
                             (2ULL << power) - 3}) {
      values.insert({centre - 2, centre - 1, centre, centre + 1, centre + 2});
    }
  }
  std::vector<Operands> cases;
  cases.reserve(values.size());
  for (const u64 value : values) cases.push_back({value, 0, 0});
  return cases;
}

std::vector<Operands> uniform_cases(Format format, double low, double high, u64 third, u64 seed) {
  constexpr u64 count = 1 << 15;
  std::vector<Operands> cases;
  for (u64 i = 0; i < count; ++i) {
    const double along = (static_cast<double>(i) + random_fraction(seed, 2 * i)) / count;
    cases.push_back(words_of(format, low + ((high - low) * along),
                             low + ((high - low) * random_fraction(seed, (2 * i) + 1))));
    cases.back()[2] = third;
  }
  return cases;
}

}  // namespace ulplab::ieee
