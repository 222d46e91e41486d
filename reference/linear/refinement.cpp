#include "reference/linear/refinement.hpp"

#include "lab/parallel.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab::reference {

void add_exactly(Float& sum, const Float& term) {
  if (mpfr_zero_p(term) != 0) return;
  if (mpfr_zero_p(sum) != 0) {
    sum = term;
    return;
  }
  const long top = std::max(mpfr_get_exp(sum), mpfr_get_exp(term)) + 1;
  const long bottom =
      std::min(mpfr_get_exp(sum) - mpfr_min_prec(sum), mpfr_get_exp(term) - mpfr_min_prec(term));
  mpfr_prec_round(sum, top - bottom, MPFR_RNDN);
  mpfr_add(sum, sum, term, MPFR_RNDN);
}

void subtract_exactly(Vector& r, const Array& a, const std::vector<double>& d, long scale) {
  const size_t n = d.size();
  parallel_for(n, 64, [&](size_t i) {
    ExactSum sum;
    a.visit([&](auto entries) {
      for (size_t j = 0; j < n; ++j) {
        if (const double entry = widened(entries[(i * n) + j]); entry != 0) sum.add_product(-entry, d[j]);
      }
    });
    Float part(64);
    sum.for_each_part([&](i64 whole, int weight) {
      mpfr_set_sj_2exp(part, whole, weight + scale, MPFR_RNDN);
      add_exactly(r[i], part);
    });
  });
}

Float one_norm(const Vector& v) {
  Float norm(64);
  for (const Float& entry : v) (mpfr_sgn(entry) < 0 ? mpfr_sub : mpfr_add)(norm, norm, entry, MPFR_RNDU);
  return norm;
}

Refinement::Refinement(const Array& a, const Inverse& inverse, Vector b)
    : a_(&a), inverse_(&inverse), x_(b.size(), Float(53)), r_(std::move(b)) {}

// A correction needs only 53 bits, whatever the inverse's precision: the error then shrinks by up to 2^-53.
bool Refinement::step() {
  constexpr size_t patience = 8;
  constexpr size_t step_limit = 4000;
  Vector correction = inverse_->times(r_, false);
  const Float size = one_norm(correction);
  if (mpfr_regular_p(size) == 0 || steps() == step_limit) return false;
  sizes_.push_back(mpfr_get_exp(size));
  if (steps() > patience && sizes_.back() + static_cast<long>(patience) > sizes_[steps() - 1 - patience])
    return false;

  // What underflows here is left for a later step.
  const long scale = sizes_.back() - 1000;
  std::vector<double> d(x_.size());
  for (size_t j = 0; j < d.size(); ++j) {
    Float& entry = correction[j];
    mpfr_mul_2si(entry, entry, -scale, MPFR_RNDN);
    d[j] = mpfr_get_d(entry, MPFR_RNDN);
    mpfr_mul_2si(entry, exactly(d[j]), scale, MPFR_RNDN);
    add_exactly(x_[j], entry);
  }
  subtract_exactly(r_, *a_, d, scale);
  return true;
}

}  // namespace ulplab::reference
