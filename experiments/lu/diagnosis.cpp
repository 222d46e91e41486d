#include "experiments/lu/diagnosis.hpp"

namespace ulplab::lu {
namespace {

// Calibrated on the generators and on matrices of the SuiteSparse collection.
constexpr double far = 30;           // Times another strategy's error, or the unit roundoff.
constexpr double negligible = 100;   // Unit roundoffs: a smaller error is nobody's fault.
constexpr double large_growth = 10;  // Or multiplier.
constexpr double ruinous_growth = 1e3;
constexpr double useful = 1e-3;  // A forward error below it leaves three digits.

bool pivots(const Attempt& attempt) { return attempt.strategy.pivoting != Pivoting::none; }

class Diagnoser {
 public:
  Diagnoser(const TrueSolution& truth, std::vector<Attempt> attempts)
      : truth_(&truth),
        attempts_(std::move(attempts)),
        format_(truth.system().a.format()),
        u_(format_.unit_roundoff()),
        limit_(ratio_limit(truth.system().n())) {
    std::ranges::stable_partition(attempts_, pivots);
  }

  [[nodiscard]] Diagnosis fault() const {
    if (const double size = truth_->norm();
        size > format_.max_finite() || (size > 0 && size < format_.min_normal()))
      return blamed(
          "data",
          "The data is at fault: the true solution lies outside the normal range of {}, so scale A or b",
          name_of(format_));
    const auto faulty = [&](const Attempt& attempt) { return at_fault(attempt); };
    const auto culprit = std::ranges::find_if(attempts_, faulty);
    const auto sound = std::ranges::find_if_not(attempts_, faulty);
    if (culprit == attempts_.end()) {
      if (is_suspect(*sound))
        return blamed("unclear", "The matrix may not be at fault: {}", remainder(*sound));
      return blamed("none", "No strategy is at fault{}: {}", sound->first_forward ? " after refinement" : "",
                    remainder(*sound));
    }
    const bool cured = sound != attempts_.end() && sound->errors.forward < useful;
    if (!cured && truth_->ill_conditioned() && pivots(*culprit) &&
        culprit->course.status == Status::zero_pivot && culprit->growth < ruinous_growth)
      return blamed(
          "matrix",
          "The matrix is at fault: it is not singular, but so ill-conditioned for {} (condition {}) that {}",
          name_of(format_), condition(), mishap(*culprit));
    if (sound == attempts_.end())
      return blamed("algorithm", "The algorithm is at fault, for the matrix is not singular: {}; try {}",
                    mishap(*culprit), advice(*culprit));
    return blamed("algorithm", "Where a strategy does badly the algorithm is at fault: {}, and {}; {}",
                  mishap(*culprit), cure(*culprit, *sound), remainder(*sound));
  }

 private:
  template <class... Args>
  static Diagnosis blamed(const char* fault, fmt::format_string<const Args&...> text, const Args&... args) {
    return {.fault = fault, .text = fmt::format(text, args...)};
  }

  [[nodiscard]] std::string condition() const {
    return is_finite(truth_->condition()) ? fmt::format("{:.3g}", truth_->condition()) : "above 1e308";
  }

  // It is at fault if it has no solution or a large residual. So is one that is far less accurate than
  // another, unless its backward error is as small, when the gap is luck.
  [[nodiscard]] bool at_fault(const Attempt& attempt) const {
    const SolutionErrors& own = attempt.errors;
    const auto far_above = [&](double a, double b) { return a > far * b && a > negligible * u_; };
    return !(own.lapack_ratio < limit_) || std::ranges::any_of(attempts_, [&](const Attempt& other) {
      return far_above(own.forward, other.errors.forward) &&
             far_above(own.componentwise, other.errors.componentwise);
    });
  }

  [[nodiscard]] std::string mishap(const Attempt& attempt) const {
    const Course& course = attempt.course;
    const std::string who(attempt.strategy.name == "none" ? "elimination without pivoting"
                                                          : attempt.strategy.name);
    if (course.step)
      return fmt::format("{} {} at step {}", who,
                         course.status == Status::zero_pivot ? "meets a zero pivot" : "overflows",
                         grouped(*course.step));
    if (attempt.growth > large_growth && course.multiplier.value > large_growth)
      return fmt::format("{} divides by a small pivot at step {} (multiplier {:.3g}, growth {:.3g})", who,
                         grouped(course.multiplier.index), course.multiplier.value, attempt.growth);
    if (attempt.growth > large_growth)
      return fmt::format("{} lets the entries grow {:.3g} times", who, attempt.growth);
    if (course.status == Status::overflow) return who + " overflows in the solve";
    if (course.smallest_pivot < format_.min_normal()) return who + " loses digits to underflow";
    return fmt::format(
        "{} loses the small entries of a badly scaled system (componentwise backward error {:.3g})", who,
        attempt.errors.componentwise);
  }

  static std::string cure(const Attempt& culprit, const Attempt& sound) {
    const u64 swaps = sound.course.row_swaps;
    if (culprit.strategy.name != "none" || sound.strategy.name != "partial" || swaps == 0)
      return fmt::format("{} avoids that", sound.strategy.name);
    return swaps == 1 ? "a row swap cures it (partial)"
                      : fmt::format("{} row swaps cure it (partial)", grouped(swaps));
  }

  [[nodiscard]] const char* advice(const Attempt& culprit) const {
    if (std::ranges::any_of(
            attempts_, [](const Attempt& other) { return other.strategy.pivoting == Pivoting::complete; }))
      return format_ == f32 ? "scaling A and b, or --format f64" : "scaling A and b";
    const bool small_pivot =
        culprit.course.status == Status::zero_pivot || culprit.course.multiplier.value > 1;
    return !pivots(culprit) && small_pivot ? "a row swap (--pivot partial)" : "--pivot complete";
  }

  static bool diverges(const Attempt& attempt) {
    return attempt.errors.forward > 2 * attempt.first_forward.value_or(infinity());
  }

  // The matrix is blamed only for the error of a solution that is exact for entries near A's own.
  [[nodiscard]] bool is_suspect(const Attempt& attempt) const {
    return !(attempt.errors.forward <= far * u_) && !diverges(attempt) &&
           attempt.errors.componentwise > 3 * limit_ * u_;
  }

  [[nodiscard]] std::string remainder(const Attempt& attempt) const {
    const double error = attempt.errors.forward;
    const std::string_view who = attempt.strategy.name;
    const char* const remedy = attempt.first_forward ? "" : ", which --refine 3 may remove";
    if (error == 0) return fmt::format("{} gives the exact solution", who);
    if (error <= far * u_) return fmt::format("{} is accurate to {:.2g} in norm", who, error);
    if (is_suspect(attempt))
      return fmt::format(
          "{} has a small residual, but an error of {:.2g}, and its componentwise backward error of {:.3g} "
          "points to growth or bad scaling{}",
          who, error, attempt.errors.componentwise, remedy);
    if (truth_->ill_conditioned() && error >= useful)
      return fmt::format("the matrix is not singular, but too ill-conditioned for {} (condition {}){}{}",
                         name_of(format_), condition(), diverges(attempt) ? ", and refinement diverges" : "",
                         format_ == f32 ? ": try --format f64" : "");
    return fmt::format(
        "{} is stable, and its error of {:.2g} is rounding magnified by the matrix (condition {}){}", who,
        error, condition(), diverges(attempt) ? ", on which refinement diverges" : remedy);
  }

  const TrueSolution* truth_;
  std::vector<Attempt> attempts_;
  Format format_;
  double u_;
  double limit_;
};

std::string singularity(const TrueSolution& truth) {
  const reference::Solution::Facts& facts = truth.solution().facts();
  const System& system = truth.system();
  return fmt::format(
      "{} is exactly singular, of rank {} ({}), so there is no unique solution, whatever pivots rounding "
      "leaves{}.",
      system.rounded ? "As rounded to " + name_of(system.a.format()) + ", the matrix" : "The matrix",
      grouped(facts.rank),
      facts.doubt == 0 ? "proved modulo primes"
                       : fmt::format("modulo {} random primes; the chance of a higher rank is below {:.0e}",
                                     facts.primes, 2 * facts.doubt),
      system.rounded && system.a.format() == f32 ? "; try --format f64" : "");
}

}  // namespace

Diagnosis diagnose(const TrueSolution& truth, std::vector<Attempt> attempts) {
  if (truth.singular()) return {.fault = "singular", .text = singularity(truth)};
  if (attempts.empty()) return {.fault = "unclear", .text = "No strategy ran."};
  std::vector<std::string> over;
  for (const Attempt& attempt : attempts) {
    if (attempt.breaks_own_bound) over.emplace_back(attempt.strategy.name);
  }
  Diagnosis diagnosis = Diagnoser(truth, std::move(attempts)).fault();
  diagnosis.text += over.empty() ? "." : fmt::format("; your own bound is broken by {}.", listed(over));
  return diagnosis;
}

}  // namespace ulplab::lu
