// What the exponent's bias and the significand's width are for.
#include <algorithm>

#include <fmt/format.h>

#include "experiments/ieee/cases.hpp"
#include "experiments/ieee/groups.hpp"
#include "lab/number_text.hpp"

namespace ulplab::ieee {
namespace {

// With the exponent stored in two's complement, the first neighbours whose patterns are out of order.
Json twos_complement_counterexample(Format format) {
  const auto recoded = [&](u64 code) {
    return (code - (static_cast<u64>(format.bias) << format.fraction_bits)) & (format.sign_mask() - 1);
  };
  for (u64 code = format.fraction_mask(); code < format.max_code(); code += format.fraction_mask() + 1) {
    if (recoded(code) < recoded(code + 1)) continue;
    return {{"lower", hex_text(decode(format, code))},
            {"lower_bits", fmt::format("{:#x}", recoded(code))},
            {"higher", hex_text(decode(format, code + 1))},
            {"higher_bits", fmt::format("{:#x}", recoded(code + 1))}};
  }
  return {};
}

// The device says whether each non-negative pattern's value is below the next one's. The bias is read
// from the pattern that it takes for 1: with z set, the probe asks whether x is 1.
void measure_order(const Check& check, const Settings& settings, Row& row) {
  const Format format = check.format;
  std::vector<Operands> powers;
  powers.reserve(1ULL << format.exponent_bits);
  for (u64 field = 0; field < 1ULL << format.exponent_bits; ++field)
    powers.push_back({field << format.fraction_bits, 0, 1});
  const std::vector<u64> is_one = run(check.probe, powers, settings.device);
  const auto bias = std::ranges::find(is_one, 1) - is_one.begin();
  row.details["bias"] = bias;
  row.bounds.push_back(
      none_of(bias == (1 << (format.exponent_bits - 1)) - 1 ? 0 : 1, "the bias is 2^(e-1) - 1"));
  row.details["twos_complement"] = twos_complement_counterexample(format);
  row.details["observed"] = fmt::format("the bias is {}", bias);
  row.count = powers.size();
  if (format == f64) return;
  row.count = format.max_code() + (format.has_infinity() ? 1 : 0);
  row.exhaustive = true;
  const u64 disordered = count_zeros(check.probe, row.count, settings.device);
  row.bounds.push_back(
      none_of(disordered, "unsigned order of the patterns is the order of the non-negative values"));
  row.details["observed"] =
      fmt::format("the bias is {}, and {} adjacent pairs are out of order", bias, disordered);
}

// `value` is CUDA text for the value of the word {0}.
Check order_check(Format format, const char* value, std::function<u64(Operands)> host = nullptr) {
  const auto of = [&](char word) { return fmt::format(fmt::runtime(value), word); };
  return {.subject = "bias",
          .format = format,
          .probe = {fmt::format("z ? {0} == 1 : {0} < {1}", of('x'), of('y')), std::move(host)},
          .finish = measure_order};
}

template <class T, class Word>
u64 host_order(Operands words) {
  const T x = std::bit_cast<T>(static_cast<Word>(words[0]));
  return static_cast<u64>(words[2] != 0 ? x == 1 : x < std::bit_cast<T>(static_cast<Word>(words[1])));
}

// Adding and taking away 3 * 2^(52 - p) makes the device's own adder round a value in [1, 2] to p bits.
// The differences are exact. Each width meets its own ties and a common sample.
void measure_precision(const Check& check, const Settings& settings, Row& row) {
  u64 exceptions = 0;
  double previous = 0;
  for (int p = 2; p <= 32; ++p) {
    std::vector<Operands> cases = uniform_cases(f64, 1, 2, bits_of(3 * power_of_two(52 - p)), settings.seed);
    cases.push_back({bits_of(1 + power_of_two(-p)), 0, cases[0][2]});
    const std::vector<u64> results = run(check.probe, cases, settings.device);
    double largest = 0;
    for (size_t i = 0; i < cases.size(); ++i)
      largest = std::max(largest, magnitude(double_of(results[i]) - double_of(cases[i][0])));
    exceptions += static_cast<u64>(p > 2 && (2 * largest != previous || largest == 0));
    previous = largest;
    row.count += cases.size();
    row.details["by_bits"].push_back({{"bits", p}, {"max_abs", largest}});
  }
  row.bounds.push_back(none_of(exceptions, "each added bit halves the largest error"));
  row.details["observed"] = fmt::format(
      "from 2 to 32 bits, the largest error in [1, 2] falls from {} to {:.3g}, and fails to halve {} times",
      row.details["by_bits"][0].value("max_abs", 0.0), previous, exceptions);
}

}  // namespace

std::vector<Check> bias_checks() {
  return {order_check(f64, "F64({})", host_order<double, u64>),
          order_check(f32, "F32({})", host_order<float, u32>),
          order_check(tf32, "F32({} << 13)"),
          order_check(f16, "float(F16({}))", host_order<HostHalf, u16>),
          order_check(bf16, "float(BF16({}))"),
          order_check(e4m3, "float(__half(__nv_cvt_fp8_to_halfraw({}, __NV_E4M3)))"),
          order_check(e5m2, "float(__half(__nv_cvt_fp8_to_halfraw({}, __NV_E5M2)))"),
          order_check(e2m3, "float(__half(__nv_cvt_fp6_to_halfraw({}, __NV_E2M3)))"),
          order_check(e3m2, "float(__half(__nv_cvt_fp6_to_halfraw({}, __NV_E3M2)))"),
          order_check(e2m1, "float(__half(__nv_cvt_fp4_to_halfraw({}, __NV_E2M1)))")};
}

std::vector<Check> precision_checks() {
  return {{.subject = "precision",
           .format = f64,
           .probe = {"bits(__dsub_rn(__dadd_rn(F64(x), F64(z)), F64(z)))",
                     on_host<double>([](double x, double, double z) { return (x + z) - z; })},
           .finish = measure_precision}};
}

}  // namespace ulplab::ieee
