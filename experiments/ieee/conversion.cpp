// CUDA's own conversions, in each rounding and overflow mode that it offers.
#include <algorithm>

#include <fmt/format.h>

#include "experiments/ieee/cases.hpp"
#include "experiments/ieee/groups.hpp"
#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"
#include "reference/number.hpp"

namespace ulplab::ieee {
namespace {

// `word` is CUDA text for the result's word, in the value {0}. From f32, a GPU tries every input.
Check conversion(Format from, Format to, Rule rule, const std::string& word,
                 std::function<u64(Operands)> host = nullptr) {
  const auto of = [&](const char* value) { return fmt::format(fmt::runtime(word), value); };
  Check check{.subject = "from " + ulplab::name_of(from),
              .format = to,
              .params = {{"rounding", name_of(rule.rounding)}, {"saturate", rule.saturate}},
              .probe = {of(from == f32 ? "F32(x)" : "F64(x)"), std::move(host), rule.rounding},
              .cases = [=](u64 seed) { return conversion_cases(from, to, seed); },
              .operands = from,
              .truth = truth_of(Real::identity, to, rule),
              .bounds = correct_rounding(rule.rounding)};
  if (from != f32) return check;
  check.sweep = {.name = check.subject,
                 .format = to,
                 .meaning = Real::identity,
                 .expression = fmt::format("value_of({})", of("x")),
                 .bounds = {{Measure::steps, 0}},
                 .rounding = rule.rounding,
                 .saturate = rule.saturate,
                 .argument = f32};
  return check;
}

// tf32 is the top 19 bits of a word.
Check instruction(Format to, Rule rule, int architecture) {
  const std::string name = fmt::format("cvt.{}{}.{}.f32", suffix_of(rule.rounding),
                                       rule.saturate ? ".satfinite" : "", ulplab::name_of(to));
  const std::string word =
      to == tf32
          ? R"([&] {{ unsigned r; asm(")" + name + R"( %0, %1;" : "=r"(r) : "f"({0})); return r >> 13; }}())"
          : R"([&] {{ unsigned short r; asm(")" + name + R"( %0, %1;" : "=h"(r) : "f"({0})); return r; }}())";
  Check check = conversion(f32, to, rule, word);
  check.min_architecture = architecture;
  return check;
}

// A finding: cvt.rna clears the low 13 bits of a NaN too, which leaves an infinity if its payload is all
// in them. With .satfinite it then steps down once, which does the same to as many NaNs again.
void mark_lost_nans(const Check& check, const Settings& settings, Row& row) {
  constexpr u64 witness = 0x7f800001;
  const u64 payloads = check.params["saturate"] ? 0x3fff : 0x1fff;
  const auto is_lost = [&](Operands words) { return (words[0] & 0x7fffffff) - witness < payloads; };
  const u64 lost = row.exhaustive ? 2 * payloads : std::ranges::count_if(check.cases(settings.seed), is_lost);
  if (lost == 0 || row.special_mismatches != lost || row.misrounded + row.wrong_zero_signs > 0) return;
  // PTX says that a NaN stays one only where it describes .satfinite.
  const Json reading = check.params["saturate"]
                           ? Json()
                           : Json("a NaN must stay one, which PTX promises only with .satfinite");
  for (BoundCheck& bound : row.bounds) {
    bound.details["known"] = bound.observed <= bound.limit;
    if (bound.observed <= bound.limit) bound.details["reading"] = reading;
  }
  const double got =
      decode(tf32, run(check.probe, std::vector<Operands>{{witness, 0, 0}}, settings.device)[0]);
  row.details["lost_nan"] = {{"bits", fmt::format("{:#x}", witness)}, {"got", hex_text(got)}};
  row.details["observed"] =
      fmt::format("{} NaNs with small payloads are lost: {:#x} becomes {}{}", grouped(lost), witness,
                  hex_text(got), reading.is_null() ? "" : "; PTX does not promise to keep them");
}

void add_narrow_formats(std::vector<Check>& checks, Format from) {
  const char* const type = from == f32 ? "float" : "double";
  for (const auto& [to, kind] : {std::pair(e4m3, "__NV_E4M3"), {e5m2, "__NV_E5M2"}}) {
    for (const bool saturate : {false, true}) {
      checks.push_back(conversion(from, to, {.saturate = saturate},
                                  fmt::format("__nv_cvt_{}_to_fp8({{0}}, {}, {})", type,
                                              saturate ? "__NV_SATFINITE" : "__NV_NOSAT", kind)));
    }
    checks.push_back(
        conversion(from, to, {.saturate = true}, fmt::format("__nv_fp8_{}({{0}}).__x", ulplab::name_of(to))));
    checks.back().subject += ", by constructor";
  }
  for (const auto& [to, kind] : {std::pair(e2m3, "__NV_E2M3"), {e3m2, "__NV_E3M2"}, {e2m1, "__NV_E2M1"}}) {
    for (const auto& [rounding, mode] :
         {std::pair(Rounding::nearest_even, "cudaRoundNearest"), {Rounding::toward_zero, "cudaRoundZero"}}) {
      checks.push_back(
          conversion(from, to, {rounding, true},
                     fmt::format("__nv_cvt_{}_to_fp{}({{0}}, {}, {})", type, to.bits(), kind, mode)));
    }
  }
}

Check rounded_twice(Format to, const std::string& word, std::function<u64(Operands)> host) {
  Check check = conversion(f64, to, {}, word, std::move(host));
  check.subject += ", by way of f32";
  check.bounds = {{.measure = Measure::steps, .limit = 1, .source = "two roundings"}};
  check.behaviour = {true, "it is rounded twice, and so sometimes the wrong way",
                     "rounding twice changes nothing"};
  // Just above a tie of the narrow format, by less than f32 can hold. Overflow is left out.
  check.cases = [to](u64 /*seed*/) {
    std::vector<Operands> cases;
    for (u64 k = 0; k <= to.fraction_mask(); ++k)
      cases.push_back(words_of(f64, 1 + (static_cast<double>((2 * k) + 1) * to.unit_roundoff()) + 0x1p-30));
    return cases;
  };
  return check;
}

void find_first_inexact(const Check& check, const Settings& settings, Row& row) {
  const std::vector<Operands> cases = check.cases(settings.seed);
  const std::vector<u64> results = run(check.probe, cases, settings.device);
  size_t i = 0;
  while (i < cases.size() && static_cast<long double>(decode(check.format, results[i])) == cases[i][0]) ++i;
  const u64 first = i < cases.size() ? cases[i][0] : 0;
  row.details["first_inexact"] = first;
  row.details["observed"] = "the first integer that changes is " + grouped(first);
  row.bounds.push_back(
      none_of(first == (1ULL << check.format.precision()) + 1 ? 0 : 1, "integers are exact up to 2^p"));
}

Check from_integer(int bits, Format to, Rounding rounding, const char* name,
                   std::function<u64(Operands)> host) {
  return {
      .subject = fmt::format("from u{}", bits),
      .format = to,
      .params = {{"rounding", name_of(rounding)}},
      .probe = {fmt::format("bits(__{}2{}_{}(x))", bits == 32 ? "uint" : "ull", name, suffix_of(rounding)),
                std::move(host), rounding},
      .cases = [=](u64 seed) { return integer_cases(bits, to, seed); },
      .truth =
          [=](std::array<double, 3> /*values*/, Operands words, double got, reference::Depth depth) {
            return reference::decide_integer(false, words[0], got, to, {rounding}, depth);
          },
      .bounds = correct_rounding(rounding),
      .finish = find_first_inexact};
}

// The negatives of the unsigned cases, in two's complement, down to the least integer.
Check from_negative(int bits, Format to, Rounding rounding, const char* name,
                    std::function<u64(Operands)> host) {
  Check check = from_integer(bits, to, rounding, name, std::move(host));
  check.subject = fmt::format("from negative i{}", bits);
  check.probe.cuda = fmt::format("bits(__{}2{}_{}(x))", bits == 32 ? "int" : "ll", name, suffix_of(rounding));
  check.cases = [=](u64 seed) {
    std::vector<Operands> cases = integer_cases(bits - 1, to, seed);
    cases[0][0] = 1ULL << (bits - 1);  // In place of zero.
    for (Operands& words : cases) words[0] = 0 - words[0];
    return cases;
  };
  check.truth = [=](std::array<double, 3> /*values*/, Operands words, double got, reference::Depth depth) {
    return reference::decide_integer(true, 0 - words[0], got, to, {rounding}, depth);
  };
  check.finish = nullptr;
  return check;
}

template <class From, class To>
std::function<u64(Operands)> host_cast() {
  return on_host<From>([](From x, From, From) { return static_cast<To>(x); });
}

}  // namespace

std::vector<Check> conversion_checks() {
  using enum Rounding;
  std::vector<Check> checks;
  checks.reserve(64);
  for (const Rounding rounding : ieee_roundings) {
    checks.push_back(conversion(f32, f16, {rounding},
                                fmt::format("__half_as_ushort(__float2half_{}({{0}}))", suffix_of(rounding)),
                                host_cast<float, HostHalf>()));
  }
  for (const Rounding rounding : ieee_roundings) {
    checks.push_back(
        conversion(f32, bf16, {rounding},
                   fmt::format("__bfloat16_as_ushort(__float2bfloat16_{}({{0}}))", suffix_of(rounding))));
  }
  for (const Rounding rounding : {nearest_even, toward_zero}) {
    checks.insert(checks.end(), {instruction(f16, {rounding, true}, 80),
                                 instruction(bf16, {rounding, true}, 80), instruction(tf32, {rounding}, 90)});
  }
  for (const bool saturate : {false, true})
    checks.emplace_back(instruction(tf32, {nearest_away, saturate}, 80)).finish = mark_lost_nans;
  add_narrow_formats(checks, f32);

  for (const Rounding rounding : ieee_roundings) {
    checks.push_back(conversion(f64, f32, {rounding},
                                fmt::format("bits(__double2float_{}({{0}}))", suffix_of(rounding)),
                                host_cast<double, float>()));
  }
  checks.push_back(conversion(f64, f16, {}, "bits(__double2half({0}))", host_cast<double, HostHalf>()));
  checks.push_back(conversion(f64, bf16, {}, "bits(__double2bfloat16({0}))"));
  add_narrow_formats(checks, f64);
  checks.push_back(rounded_twice(f16, "bits(__float2half_rn(__double2float_rn({0})))",
                                 on_host<double>([](double x, double, double) {
                                   const volatile auto single = static_cast<float>(x);
                                   return static_cast<HostHalf>(single);
                                 })));
  checks.push_back(rounded_twice(bf16, "bits(__float2bfloat16_rn(__double2float_rn({0})))", nullptr));
  return checks;
}

std::vector<Check> integer_checks() {
  std::vector<Check> checks;
  for (const Rounding rounding : ieee_roundings) {
    checks.insert(checks.end(), {from_integer(64, f64, rounding, "double", host_cast<u64, double>()),
                                 from_integer(64, f32, rounding, "float", host_cast<u64, float>()),
                                 from_integer(32, f32, rounding, "float", host_cast<u32, float>()),
                                 from_integer(32, f16, rounding, "half", host_cast<u32, HostHalf>()),
                                 from_integer(32, bf16, rounding, "bfloat16", nullptr),
                                 from_negative(64, f64, rounding, "double", host_cast<i64, double>()),
                                 from_negative(32, f32, rounding, "float", host_cast<int, float>()),
                                 from_negative(32, f16, rounding, "half", host_cast<int, HostHalf>()),
                                 from_negative(32, bf16, rounding, "bfloat16", nullptr)});
  }
  std::ranges::stable_sort(checks, std::greater(), [](const Check& check) {
    return std::pair(check.format.precision(), check.subject);
  });
  return checks;
}

}  // namespace ulplab::ieee
