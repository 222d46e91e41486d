// Seeded random expressions, each with a plain evaluation in many bits that shares no code with the product.
#pragma once

#include <functional>
#include <string>

#include <boost/multiprecision/mpfr.hpp>
#include <fmt/format.h>

#include "lab/random.hpp"

namespace ulplab {

using Plain = boost::multiprecision::number<boost::multiprecision::mpfr_float_backend<300>,
                                            boost::multiprecision::et_off>;

struct RandomFormula {
  std::string text;  // In the dialect of --ref, and valid CUDA too.
  std::function<Plain(double x)> value;
};

inline RandomFormula random_formula(u64 key, int depth) {
  using Unary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
  using Binary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
  static const std::vector<std::pair<const char*, Unary>> unary{
      {"exp", mpfr_exp},          {"exp2", mpfr_exp2},   {"exp10", mpfr_exp10},  {"expm1", mpfr_expm1},
      {"log", mpfr_log},          {"log2", mpfr_log2},   {"log10", mpfr_log10},  {"log1p", mpfr_log1p},
      {"sqrt", mpfr_sqrt},        {"cbrt", mpfr_cbrt},   {"sin", mpfr_sin},      {"cos", mpfr_cos},
      {"tan", mpfr_tan},          {"sinpi", mpfr_sinpi}, {"cospi", mpfr_cospi},  {"asin", mpfr_asin},
      {"acos", mpfr_acos},        {"atan", mpfr_atan},   {"sinh", mpfr_sinh},    {"cosh", mpfr_cosh},
      {"tanh", mpfr_tanh},        {"asinh", mpfr_asinh}, {"acosh", mpfr_acosh},  {"atanh", mpfr_atanh},
      {"erf", mpfr_erf},          {"erfc", mpfr_erfc},   {"tgamma", mpfr_gamma}, {"fabs", mpfr_abs},
      {"floor", mpfr_rint_floor}, {"-", mpfr_neg}};
  static const std::vector<std::pair<const char*, Binary>> binary{
      {"({}+{})", mpfr_add},        {"({}-({}))", mpfr_sub},   {"({}*{})", mpfr_mul},
      {"({}/{})", mpfr_div},        {"pow({},{})", mpfr_pow},  {"hypot({},{})", mpfr_hypot},
      {"atan2({},{})", mpfr_atan2}, {"fmin({},{})", mpfr_min}, {"fmax({},{})", mpfr_max},
      {"fmod({},{})", mpfr_fmod}};
  const u64 kind = depth == 0 ? 0 : 1 + (random_bits(key, 0) % 12);
  const u64 pick = random_bits(key, 1);
  if (kind <= 1) {
    if (pick % 5 < 3) return {"x", [](double x) { return Plain(x); }};
    const char* const literal =
        std::array{"1.0", "1.0", "2.0", "0.5", "0.1", "3.0", "1e-9", "17.25"}[(pick >> 8) % 8];
    return {literal, [=](double /*x*/) { return Plain(literal); }};
  }
  const auto part = [&](u64 index) { return random_formula(random_bits(key, 2 + index), depth - 1); };
  const RandomFormula a = part(0);
  if (kind <= 6) {
    const auto& chosen = unary[pick % unary.size()];
    return {fmt::format("{}({})", chosen.first, a.text), [=](double x) {
              Plain r = a.value(x);
              if (abs(r) > 1e4) throw std::range_error("too large for a plain evaluation");
              chosen.second(r.backend().data(), r.backend().data(), MPFR_RNDN);
              return r;
            }};
  }
  const RandomFormula b = part(1);
  if (kind == 7)
    return {fmt::format("(x<0.5?{}:{})", a.text, b.text),
            [=](double x) { return (x < 0.5 ? a : b).value(x); }};
  const auto& chosen = binary[pick % (kind < 11 ? 4 : binary.size())];
  return {fmt::format(fmt::runtime(chosen.first), a.text, b.text), [=](double x) {
            Plain r = a.value(x);
            chosen.second(r.backend().data(), r.backend().data(), b.value(x).backend().data(), MPFR_RNDN);
            return r;
          }};
}

// Those that the plain evaluation lacks, in place of some that it has.
inline std::string with_rare_functions(std::string text, u64 key) {
  const std::array rare{"lgamma", "erfcx", "normcdf", "erfinv",        "erfcinv",       "normcdfinv", "j0",
                        "j1",     "y0",    "y1",      "cyl_bessel_i0", "cyl_bessel_i1", "rsqrt",      "rcbrt",
                        "rint",   "round", "trunc",   "ceil",          "logb"};
  for (const std::string name : {"tgamma", "floor", "acosh"}) {
    if (const size_t at = text.find(name); at != std::string::npos && key % 2 == 0)
      text.replace(at, name.size(), rare[random_bits(key, at) % rare.size()]);
  }
  return text;
}

}  // namespace ulplab
