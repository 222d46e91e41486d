#include "reference/linear/solution.hpp"

#include <cmath>

#include "lab/failure.hpp"
#include "lab/random.hpp"
#include "reference/linear/condition.hpp"
#include "reference/linear/modular.hpp"
#include "reference/linear/refinement.hpp"
#include "reference/ziv.hpp"

namespace ulplab::reference {
namespace {

// A point stands for the component: it is the component, or it agrees with it to 160 bits, and to 60 in its
// distance from any value or tie of any format.
struct Component {
  Float value;
  bool open = false;  // It differs from `value`, by less than 2^-1300, to an unknown side.
};

// The exact elimination costs several times all the rest, so it is made only when it is asked for.
using Modular = std::function<const ModularSolution&()>;

// Up to this order it takes little time, and proves the rank. Above, a ceiling on the inverse shows the rank
// to be full, with the chance of error that the solution has anyway.
constexpr size_t proven_order = 1024;

// Whether the radius is at most 2^-bits of |x|.
bool is_small(const Float& radius, const Float& x, long bits) {
  Float scaled = radius;
  mpfr_mul_2si(scaled, scaled, bits, MPFR_RNDU);
  return mpfr_cmpabs(scaled, x) <= 0;
}

// No radius parts a component from a zero, a value or a tie that it equals. Those are numbers of 54 bits, and
// equality with the nearest is tested modulo the prime.
std::optional<Component> settle(const Float& x, const Float& radius, const Modular& modular, size_t index,
                                bool last) {
  const bool near_zero = !is_small(radius, x, 160);
  Float critical(54);
  if (!near_zero) mpfr_set(critical, x, MPFR_RNDN);
  Float distance(64);
  mpfr_sub(distance, x, critical, MPFR_RNDZ);
  if (!near_zero && is_small(radius, distance, 60)) return Component{x};

  const long scale = mpfr_zero_p(critical) != 0 ? 0 : mpfr_get_exp(critical) - 54;
  Float whole(54);
  mpfr_mul_2si(whole, critical, -scale, MPFR_RNDN);
  if (mpfr_cmpabs(distance, radius) <= 0 &&
      (mpfr_zero_p(radius) != 0 ||
       modular().field.residue(mpfr_get_sj(whole, MPFR_RNDN), scale) == modular().x.at(index)))
    return Component{critical};
  return last ? std::optional(Component{critical, true}) : std::nullopt;
}

Vector exact_copy(const Array& values) {
  Vector copy;
  for (size_t i = 0; i < values.size(); ++i) copy.push_back(exactly(values[i]));
  return copy;
}

// Empty if refinement stalls. The error is A^-1 r, so no component's exceeds the ceiling times |r|.
std::vector<Component> converge(Refinement& refinement, const Float& ceiling, const Modular& modular) {
  // In a banded system a component can be 1 + 2^-100000, and its side of 1 is not worth the time.
  constexpr size_t steps_for_sides = 200;
  const Vector& x = refinement.x();
  do {
    Float radius = refinement.residual_norm();
    mpfr_mul(radius, radius, ceiling, MPFR_RNDU);
    if (!is_small(radius, one_norm(x), 160)) continue;
    const bool last = refinement.steps() >= steps_for_sides && mpfr_cmp_si_2exp(radius, 1, -1300 - 160) < 0;
    std::vector<Component> components;
    for (size_t i = 0; i < x.size(); ++i) {
      auto component = settle(x[i], radius, modular, i, last);
      if (!component) break;
      components.push_back(std::move(*component));
    }
    if (components.size() == x.size()) return components;
  } while (refinement.step());
  return {};
}

}  // namespace

struct Solution::Components {
  std::vector<Component> all;
};

Solution::Solution(Solution&&) noexcept = default;
Solution& Solution::operator=(Solution&&) noexcept = default;
Solution::~Solution() = default;

Solution::Solution(const Array& a, const Array& b, u64 key, const Progress& progress)
    : x_(std::make_unique<Components>()) {
  const size_t n = b.size();
  // The draws depend on the matrix, so that none can be built against a known prime.
  key = random_bits(key, a.hash() + random_bits(b.hash(), 0));
  std::optional<ModularSolution> exact;
  const Modular modular = [&]() -> const ModularSolution& {
    return exact ? *exact : exact.emplace(solve_modulo_primes(a, b, key, progress));
  };
  for (int grade = 0; grade < inverse_grades; ++grade) {
    if ((grade > 0 || n <= proven_order) && modular().rank < n) {
      facts_ = {.rank = modular().rank, .primes = modular().primes, .doubt = modular().doubt};
      return;
    }
    const std::unique_ptr<Inverse> inverse = approximate_inverse(a, n, grade, progress);
    const auto ceiling = inverse ? inverse_ceiling(a, n, *inverse, ~key) : std::nullopt;
    if (!ceiling) continue;
    Refinement refinement(a, *inverse, exact_copy(b));
    x_->all = converge(refinement, *ceiling, modular);
    if (x_->all.empty()) continue;
    facts_.rank = n;
    facts_.inverse_norm = mpfr_get_ld(inverse_estimate(a, n, *inverse, *ceiling), MPFR_RNDN);
    facts_.bits = inverse->bits();
    facts_.steps = refinement.steps();
    for (const Component& component : x_->all)
      facts_.largest = std::max(facts_.largest, std::abs(mpfr_get_ld(component.value, MPFR_RNDN)));
    return;
  }
  throw MachineError(
      "the matrix is not singular, but so nearly that 3,000 digits do not give its true solution");
}

ComponentDecision Solution::decide(size_t i, double got, Format format, Depth depth) const {
  const Component& component = x_->all[i];
  const auto at = [&](int side) {
    Float x = component.value;
    Float offset(53, side);
    mpfr_mul_2si(offset, offset, -1300, MPFR_RNDN);
    add_exactly(x, offset);
    Decision decision = reference::decide([&](Precision) { return Interval(x, x); }, got, format, {}, depth);
    // The real number 0 has no sign, and that of an open component near it is unknown.
    if (mpfr_zero_p(component.value) != 0) {
      decision.rounded = 0;
      decision.outcome.wrong_zero_sign = false;
      if (component.open) decision.exact.reset();
    }
    return decision;
  };
  Decision low = at(component.open ? -1 : 0);
  Decision high = component.open ? at(1) : low;
  if (high.outcome.ulp < low.outcome.ulp) std::swap(low, high);
  const bool undecided = low.rounded != high.rounded;
  if (undecided) low.outcome.steps = std::min(low.outcome.steps, high.outcome.steps);
  return {std::move(low), high.outcome.ulp, undecided};
}

long double Solution::distance(size_t i, double got) const {
  Float difference(64);
  mpfr_sub_d(difference, x_->all[i].value, got, MPFR_RNDN);
  return std::abs(mpfr_get_ld(difference, MPFR_RNDN));
}

std::vector<long double> residual(const Array& a, const Array& b, const Array& x) {
  Vector r = exact_copy(b);
  std::vector<double> d(x.size());
  for (size_t j = 0; j < d.size(); ++j) d[j] = x[j];
  subtract_exactly(r, a, d, 0);
  std::vector<long double> rounded(r.size());
  std::ranges::transform(r, rounded.begin(),
                         [](const Float& entry) { return mpfr_get_ld(entry, MPFR_RNDN); });
  return rounded;
}

}  // namespace ulplab::reference
