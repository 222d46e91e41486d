#include "reference/number.hpp"

#include "lab/number_text.hpp"
#include "reference/ziv.hpp"

namespace ulplab::reference {
namespace {

template <class Operation>
Decision decide_operation(const Operation& operation, double got, Format format, Rule rule, Depth depth) {
  return decide([&](Precision precision) { return correctly_rounded(precision, operation); }, got, format,
                rule, depth);
}

}  // namespace

Decision decide_fma(double x, double y, double z, double got, Format format, Rule rule, Depth depth) {
  const mpfr_rnd_t direction = rule.rounding == Rounding::down ? MPFR_RNDD : MPFR_RNDN;
  return decide_operation(
      [&](Float& r, mpfr_rnd_t) { return mpfr_fma(r, exactly(x), exactly(y), exactly(z), direction); }, got,
      format, rule, depth);
}

Decision decide_integer(u64 value, double got, Format format, Rule rule, Depth depth) {
  return decide_operation([&](Float& r, mpfr_rnd_t to) { return mpfr_set_uj(r, value, to); }, got, format,
                          rule, depth);
}

Decision decide_text(std::string_view text, double got, Format format, Rule rule) {
  const std::string spelling = c_spelling(text);
  return decide_operation(
      [&](Float& r, mpfr_rnd_t to) { return mpfr_strtofr(r, spelling.c_str(), nullptr, 0, to); }, got, format,
      rule, Depth::figures);
}

}  // namespace ulplab::reference
