#include "reference/number.hpp"

#include <array>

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

Decision decide_integer(bool negative, u64 size, double got, Format format, Rule rule, Depth depth) {
  Float value(64);
  mpfr_set_uj(value, size, MPFR_RNDN);
  return decide_operation(
      [&](Float& r, mpfr_rnd_t to) { return mpfr_mul_si(r, value, negative ? -1 : 1, to); }, got, format,
      rule, depth);
}

Decision decide_text(std::string_view text, double got, Format format, Rule rule) {
  const std::string spelling = c_spelling(text);
  return decide_operation(
      [&](Float& r, mpfr_rnd_t to) { return mpfr_strtofr(r, spelling.c_str(), nullptr, 0, to); }, got, format,
      rule, Depth::figures);
}

std::optional<std::string> error_text(std::string_view text, double got) {
  // Enough that no digits of the text are lost when it cancels.
  Float error(static_cast<Precision>(4096 + (4 * text.size())));
  const bool inexact = mpfr_strtofr(error, c_spelling(text).c_str(), nullptr, 0, MPFR_RNDN) != 0;
  if (inexact && mpfr_regular_p(error) == 0) return std::nullopt;
  mpfr_d_sub(error, got, error, MPFR_RNDN);
  if (mpfr_number_p(error) == 0) return std::nullopt;
  std::array<char, 48> digits{};
  mpfr_snprintf(digits.data(), digits.size(), "%.16Re", static_cast<mpfr_srcptr>(error));
  return digits.data();
}

}  // namespace ulplab::reference
