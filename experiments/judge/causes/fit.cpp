// Gauss and Newton's method, with each derivative from one more run of the changed graph.
#include "experiments/judge/causes/candidate.hpp"
#include "lab/number_text.hpp"

namespace ulplab::judge {
namespace {

class Fit {
 public:
  Fit(Runner& runner, Candidate& candidate)
      : runner_(&runner),
        sample_(runner.sample),
        candidate_(&candidate),
        parameter_(&candidate.change.parameter.value()),
        run_(sample_->size() / parameter_->count),
        at_(parameter_->count, parameter_->start),
        values_(sample_->truth) {}

  void find() {
    constexpr int most_rounds = 12;
    for (const double guess : parameter_->guesses) {
      std::vector<double> values = runner_->values(candidate_->change, {&guess, 1});
      const bool must = parameter_->kinked && at_[0] == parameter_->start;
      if (values.empty() || (!must && loss(values) >= loss(values_))) continue;
      at_ = {guess};
      values_ = std::move(values);
    }
    for (int round = 0; round < most_rounds && differentiate() && advance(); ++round) continue;
    if (slopes_.empty()) return;
    candidate_->doubts.resize(at_.size());
    for (size_t j = 0; j < at_.size(); ++j) {
      const double squares = excess_sums(j, 0, false).squares;
      candidate_->doubts[j] = squares > 0 ? 0.5 / std::sqrt(squares) : 0;
    }
    if (at_.size() == 1) simplify();
    candidate_->parameters = at_;
    parameter_->settle(candidate_->change, at_);
  }

 private:
  [[nodiscard]] bool counts(size_t i) const {
    return sample_->counts(i, candidate_->local) && is_finite(sample_->got[i]);
  }

  // What the last rounding leaves unexplained. Where that is the only noise, it is 0 at the true parameter
  // alone, which is then found far more closely than by least squares.
  [[nodiscard]] double excess(size_t i, double value) const {
    const double error = sample_->got[i] - value;
    return with_sign(error < 0, larger(0.0, magnitude(error) - (ulp(sample_->format, sample_->got[i]) / 2)));
  }

  // Over one parameter's elements, once it has moved by `shift` along their slopes.
  [[nodiscard]] Projection excess_sums(size_t j, double shift, bool only_beyond) const {
    Projection sums;
    for (size_t i = j * run_; i < (j + 1) * run_; ++i) {
      if (!counts(i)) continue;
      const double value = values_[i] + (shift * slopes_[i]);
      const double left = only_beyond ? excess(i, value) : sample_->got[i] - value;
      if (only_beyond && left == 0) continue;
      const double slope = sample_->weighed(i, slopes_[i]);
      sums.along += slope * sample_->weighed(i, left);
      sums.squares += slope * slope;
    }
    return sums;
  }

  [[nodiscard]] double loss(Values values) const {
    double sum = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      if (!counts(i) || !is_finite(sample_->truth[i])) continue;
      const double left = is_finite(values[i]) ? sample_->weighed(i, excess(i, values[i])) : 0x1p200;
      sum += left * left;
    }
    return sum;
  }

  bool differentiate() {
    std::vector<double> steps = at_;
    std::vector<double> beside = at_;
    for (size_t j = 0; j < at_.size(); ++j) {
      const bool scales =
          !parameter_->kinked && parameter_->start != 0 && magnitude(at_[j] / parameter_->start) > 0x1p-10;
      beside[j] += steps[j] = parameter_->step * (scales ? at_[j] / parameter_->start : 1);
    }
    std::vector<double> slopes = runner_->values(candidate_->change, beside);
    if (slopes.empty()) return false;
    for (size_t i = 0; i < slopes.size(); ++i) slopes[i] = (slopes[i] - values_[i]) / steps[i / run_];
    slopes_ = std::move(slopes);
    return true;
  }

  // Whether another round is worth its while.
  bool advance() {
    std::vector<double> shifts(at_.size());
    double moved = 0;  // In standard deviations, squared.
    for (size_t j = 0; j < at_.size(); ++j) {
      const Projection plain = excess_sums(j, 0, false);
      shifts[j] = plain.amplitude();
      for (int round = 0; round < 8 && magnitude(plain.removed()) < 1e4; ++round)
        shifts[j] += excess_sums(j, shifts[j], true).amplitude();
      moved = larger(moved, shifts[j] * shifts[j] * plain.squares);
    }
    const double before = loss(values_);
    for (const double share : {1.0, 0x1p-2, 0x1p-4, 0x1p-6}) {
      std::vector<double> next = at_;
      for (size_t j = 0; j < at_.size(); ++j) next[j] += share * shifts[j];
      std::vector<double> values = runner_->values(candidate_->change, next);
      if (values.empty()) return false;
      const double after = loss(values);
      if (after <= before) {
        at_ = std::move(next);
        values_ = std::move(values);
        // A change that has stopped gaining while it is far off is the wrong one.
        return moved > 1 && (after < 0.9 * before || after < 100 * static_cast<double>(values_.size()));
      }
      if (moved < 1) break;
    }
    return false;
  }

  // It must fit as well; or be within four spreads of the best, and fit alike. Past three digits, all numbers
  // are as arbitrary.
  void simplify() {
    const double best = at_[0];
    const double start = parameter_->start;
    const bool local = candidate_->local;
    const double reach = 4 * sample_->chance_spread(slopes_, sample_->errors, local) /
                         sample_->project(slopes_, sample_->truth, local).squares;
    const double least = sample_->misfit(values_, local);
    const double before = sample_->misfit(sample_->truth, false);
    const auto takes = [&](double value, int digits) {
      if (!(magnitude(value - best) <= larger(reach, magnitude(best) / 128)) || value == start) return false;
      std::vector<double> values = values_;
      for (size_t i = 0; i < values.size(); ++i)
        values[i] += is_finite(slopes_[i]) ? (value - best) * slopes_[i] : 0;
      const double misfit = sample_->misfit(values, local);
      if (misfit > least && !(magnitude(value - best) <= reach && fits_alike(least, misfit, before)))
        return false;
      at_[0] = value;
      candidate_->conceded = larger(0.0, misfit - least);
      candidate_->doubts[0] += magnitude(value - best);
      candidate_->change.length += std::min(digits, 3);
      candidate_->is_notable = digits == 0;
      return true;
    };
    if (std::ranges::any_of(parameter_->notable, [&](double value) { return takes(value, 0); })) return;

    const bool is_near = !parameter_->kinked && start != 0 && magnitude((best / start) - 1) < 0.5;
    for (int digits = 1; digits <= 17; ++digits) {
      if (takes(to_digits(best, digits), digits) ||
          (is_near && takes(start * to_digits(1 + to_digits((best / start) - 1, digits), 15), digits)))
        return;
    }
    candidate_->change.length += 3;
  }

  Runner* runner_;
  const Sample* sample_;
  Candidate* candidate_;
  const Parameter* parameter_;
  size_t run_;  // Elements to a parameter.
  std::vector<double> at_;
  std::vector<double> values_;
  std::vector<double> slopes_;
};

}  // namespace

// An element that is rounded the other way has a misfit of 12. Three of those are allowed, and a quarter of
// what is left, but not a seventh of what the better change removes (calibrated).
bool fits_alike(double best, double other, double before) {
  return other - best <= 36 + smaller(best / 4, (before - best) / 7);
}

void fit(Runner& runner, Candidate& candidate) { Fit(runner, candidate).find(); }

}  // namespace ulplab::judge
