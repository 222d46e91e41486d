#include "experiments/judge/causes/search.hpp"

#include "lab/names.hpp"
#include "lab/parallel.hpp"

namespace ulplab::judge {
namespace {

constexpr size_t most_fits = 6;        // Of each stage's changes that have a parameter.
constexpr size_t most_finalists = 12;  // They are run again, and weighed.
constexpr size_t most_causes = 3;
constexpr int most_refuted = 3;  // In one stage.

// A cause removes at least this share of the misfit, unless the fault is smaller than the noise.
constexpr double least_explained = 0.5;

// With one that removes this much, the search ends.
constexpr double fully_explained = 0.9;
constexpr double nearly_all = 0.97;

// Beyond the logarithm of the number of changes that were tried: one chance in 150.
constexpr double least_evidence = 5;

// The least distances at which the truth has what the failing elements hold. A few of those, at a row's ends,
// may have come from anywhere.
std::vector<i64> shifts_of(const Sample& sample, Window around) {
  constexpr size_t witnesses = 24;
  constexpr size_t misses = witnesses / 4;
  constexpr size_t most = 4;
  constexpr double far = 100;
  std::vector<size_t> wrong;
  for (size_t i = 0; i < sample.size(); ++i) {
    if (sample.misfit(i, sample.truth[i]) > far) wrong.push_back(i);
  }
  std::vector<i64> found;
  if (wrong.size() < 2) return found;
  const graph::Trial wider(*sample.outline.written().sources,
                           {sample.trial.graph().original[sample.trial.root()], around}, {});
  for (i64 turn = 2; std::cmp_less(turn, 2 * around.count) && found.size() < most; ++turn) {
    const i64 shift = turn % 2 == 0 ? -turn / 2 : turn / 2;
    size_t missed = 0;
    for (size_t k = 0; k < witnesses && missed <= misses; ++k) {
      const size_t i = wrong[k * wrong.size() / witnesses];
      missed += static_cast<size_t>(
          sample.misfit(i, wider.value_at(wider.root(), sample.window.first + i + shift)) > far);
    }
    if (missed <= misses) found.push_back(shift);
  }
  return found;
}

Change left_at_zero(const Outline& outline) {
  const int root = outline.trial().root();
  return fixed("indexing", root, -1, "the result were left at zero", [=](Variant& variant) {
    variant.edit({root}, each_value([](double /*own*/) { return 0.0; }));
  });
}

class Search {
 public:
  Search(const Sample& sample, double budget, std::span<const Drift> drifts)
      : sample_(&sample),
        runner_(sample, budget / 16),
        budget_(budget),
        drifts_(drifts),
        before_(sample.truth) {
    if (!sample.model.eager) return;
    // A kernel that rounds just as the reference does is then compared bit for bit.
    std::vector<double> written = runner_.values(fixed("", 0, 0, "", [](Variant& /*same*/) {}), {}, true);
    as_written_ = !written.empty() && sample.misfit(written, false) < sample.misfit(before_, false);
    // Unless that overflows.
    for (size_t i = 0; as_written_ && i < written.size(); ++i)
      as_written_ = !is_finite(before_[i]) || magnitude(written[i] - before_[i]) < 100 * sample.units[i];
    if (as_written_) before_ = std::move(written);
  }

  std::vector<Candidate> causes(const Changes& suspects, Window around) {
    const Outline& outline = sample_->outline;
    const auto with = [&](auto... families) { (add(families(outline)), ...); };
    // Rounding to nearest makes no systematic error.
    const auto rounded = [&](const Outline& /*same*/) {
      Changes changes = roundings(outline, sample_->format);
      std::erase_if(changes, [&](const Change& change) {
        return !drifts_.empty() && change.rough && !change.truncates;
      });
      return changes;
    };
    const auto misplaced = [&](const Outline& /*same*/) {
      return misplaced_results(outline, sample_->shape, shifts_of(*sample_, around));
    };
    const std::array<std::function<void()>, 8> stages{
        [&] {
          add(range_faults(outline, sample_->has_wrong_specials));
          if (sample_->has_wrong_specials) with(overflowing_runs, missing_guards);
          add(wrong_scales(*sample_));
          with(swapped_nibbles, misread_scales);
        },
        [&] {
          runner_.limits_range = sample_->has_wrong_specials;
          add(suspects);
          // Many a change also makes zeros, and in only some of the output this is the likeliest.
          if (!sample_->part.empty()) add({left_at_zero(outline)});
          with(siblings, constants_and_factors, rounded_constants, masks_and_heads, misplaced, paddings,
               stray_inputs, rewrites, offsets, altered_scores, underflows);
        },
        [&] {
          with(rounded, dropped_terms);
          combine_roundings();
        },
        [&] { with(unscaled_maxima, accumulators, shifted_integers, misplaced_operands); },
        [&] {
          with(postponed_steps, crossed_broadcasts, other_operands, moved_parentheses, added_operands,
               miscounted_terms);
        },
        [&] {
          add(clamps(outline, sample_->failing_share));
          with(cutoffs);
          // Where only a few rows fail, any number near their own would mend them.
          if (sample_->failing_share > 0.25) with(fixed_values);
        },
        [&] { fit_the_rest(); },
        [&] { with(factors_by_row); }};
    std::vector<Candidate> found;
    for (size_t done = 0; const std::function<void()>& stage : stages) {
      // Each leaves a share of the budget to those after it, and has its own even if the fits have overspent.
      allowed_ =
          larger(budget_ * (0.3 + (0.1 * static_cast<double>(done++))), runner_.work() + (budget_ / 10));
      stage();
      fit_promising();
      if (std::vector<Candidate> best = confirmed(); !best.empty()) found = std::move(best);
      // A systematic error leaves its noise behind. Only a truncation may yet do better than a factor.
      const bool is_enough = !drifts_.empty() && done >= 3;
      if (!found.empty() && (found[0].explained >= fully_explained || is_enough)) break;
    }
    return found;
  }

 private:
  [[nodiscard]] std::vector<bool> extents() const {
    return sample_->part.empty() ? std::vector{false} : std::vector{false, true};
  }

  std::vector<double> values_of(const Candidate& candidate, bool as_written, Values hidden = {}) {
    std::vector<double> values = runner_.values(candidate.change, candidate.parameters, as_written, hidden);
    if (candidate.local && !values.empty()) sample_->confine(values);
    return values;
  }

  [[nodiscard]] bool removes_drifts(Values values) const {
    return std::ranges::all_of(drifts_.first(std::min<size_t>(drifts_.size(), 4)), [&](const Drift& drift) {
      return drift.spreads_from(*sample_, values) < systematic_spreads / 2;
    });
  }

  // Of one that has nothing to fit. It is local only if that fits clearly better.
  void score(Candidate& candidate) {
    const std::vector<double> values = values_of(candidate, as_written_ && candidate.change.rough);
    if (values.empty() || !removes_drifts(values)) return;
    candidate.misfit = sample_->misfit(values, false);
    if (candidate.local || sample_->part.empty() || candidate.change.parameter) return;
    const double local = sample_->misfit(values, true);
    candidate.local = !fits_alike(local, candidate.misfit, infinity());
    if (candidate.local) candidate.misfit = local;
  }

  void add(Changes changes) {
    std::vector<Candidate> own(changes.size());
    std::vector<std::array<double, 2>> promises(changes.size());
    const size_t done = runner_.in_batches(changes.size(), allowed_, [&](size_t k) {
      own[k].change = std::move(changes[k]);
      const std::optional<Parameter>& parameter = own[k].change.parameter;
      if (!parameter) {
        score(own[k]);
      } else if (parameter->count > 1) {
        promises[k].fill(0x1p100 * static_cast<double>(k + 1));  // They have no one direction.
      } else if (const std::vector<double> direction = runner_.direction(own[k].change); !direction.empty()) {
        for (const bool local : extents())
          promises[k].at(local ? 1 : 0) = sample_->project(direction, sample_->truth, local).removed();
      }
    });
    tried_ += done;
    for (size_t k = 0; k < done; ++k) {
      if (own[k].change.parameter) {
        for (const bool local : extents())
          promising_.emplace_back(promises[k].at(local ? 1 : 0), Candidate{own[k].change, local});
      } else if (is_finite(own[k].misfit)) {
        candidates_.push_back(std::move(own[k]));
      }
    }
  }

  // Those whose first step would remove the most, over the whole and over the part. Changes that promise the
  // same are mostly one change told in different ways, and the three shortest stand for them.
  void fit_promising() {
    for (auto& [promise, candidate] : promising_)
      promise = promise > 0 ? std::rint(1e4 * std::log2(promise)) / 1e4 : 0;
    std::ranges::stable_sort(
        promising_, {}, [](const auto& entry) { return std::pair(-entry.first, entry.second.length()); });
    std::vector<Candidate> chosen;
    for (const bool local : extents()) {
      std::map<double, int> taken;
      for (auto& [promise, candidate] : promising_) {
        if (candidate.local != local || !(promise > 4) || (local && candidate.change.placed)) continue;
        if (++taken[promise] <= 3 && taken.size() <= (local ? most_fits / 2 : most_fits))
          chosen.push_back(std::move(candidate));
        else if (!local && taken[promise] == 1 && !candidate.change.parameter.value().kinked)
          unfitted_.push_back(std::move(candidate));
      }
    }
    promising_.clear();
    fit_each(chosen, infinity());
  }

  // A first step says little of a change that is large and far from linear.
  void fit_the_rest() {
    std::ranges::stable_sort(unfitted_, {}, &Candidate::length);
    fit_each(unfitted_, allowed_);
  }

  void fit_each(std::vector<Candidate>& chosen, double budget) {
    runner_.in_batches(chosen.size(), budget, [&](size_t k) {
      fit(runner_, chosen[k]);
      if (!chosen[k].parameters.empty() && !chosen[k].change.absurd) score(chosen[k]);
    });
    std::ranges::copy_if(chosen, std::back_inserter(candidates_),
                         [](const Candidate& c) { return is_finite(c.misfit); });
  }

  // A missing upcast rounds several steps. Each shows only once those before it are made.
  void combine_roundings() {
    const auto is_rounding = [](const Candidate& c) { return c.change.rough && !c.local && c.change.format; };
    std::vector<Candidate> singles;
    std::ranges::copy_if(candidates_, std::back_inserter(singles), is_rounding);
    if (singles.empty()) return;
    Candidate best = std::ranges::min(singles, {}, &Candidate::misfit);
    const double before = sample_->misfit(before_, false);
    for (int more = 0; more < 3 && best.misfit < 0.95 * before && best.misfit > 0.02 * before; ++more) {
      Changes pairs;
      for (const Candidate& single : singles) {
        if (single.change.format != best.change.format || single.change.truncates) continue;
        Change& both = pairs.emplace_back(best.change);
        both.length += 2;
        both.text += ", and " + single.change.text;
        both.make = [first = best.change.make, second = single.change.make](Variant& variant, Values none) {
          first(variant, none);
          second(variant, none);
        };
      }
      const auto known = std::ssize(candidates_);
      add(std::move(pairs));
      const auto next =
          std::min_element(candidates_.begin() + known, candidates_.end(),
                           [](const Candidate& a, const Candidate& b) { return a.misfit < b.misfit; });
      const bool gains = next != candidates_.end() && next->misfit < 0.85 * best.misfit;
      if (gains) best = *next;
      candidates_.resize(known);
      if (!gains) break;
      candidates_.push_back(best);
    }
  }

  // Where only some rows fail, any change to their sums that has the right size would mend them.
  [[nodiscard]] std::optional<size_t> rows_reached(const Candidate& candidate) const {
    const Outline& outline = sample_->outline;
    if (sample_->part.empty() || sample_->has_wrong_specials || candidate.parameters.size() > 1 ||
        candidate.change.trial != nullptr)
      return std::nullopt;
    const size_t rows = sample_->size() / sample_->width();
    const auto is_of_rows = [&](int index) {
      return outline.at(index).kind != Kind::input && outline.varies(index) &&
             outline.trial().plan().windows[index].count == rows && 8 * rows <= sample_->size();
    };
    for (const graph::View& operand : outline.at(candidate.change.step).operands) {
      if (candidate.parameters.empty() && !candidate.change.rough && is_of_rows(operand.node)) return rows;
    }
    for (std::optional step = Place{candidate.change.step}; step; step = outline.sole_reader(step->node)) {
      if (is_of_rows(step->node)) return rows;
    }
    return std::nullopt;
  }

  // Whether it may fit only by a side effect that a fault of another kind has too.
  [[nodiscard]] bool is_imitation(const Candidate& candidate) const {
    const Change& change = candidate.change;
    // A truncation saturates.
    const auto is_largest = [&](double x) {
      return change.format && magnitude(x) == change.format->max_finite();
    };
    if (change.truncates && (sample_->has_wrong_specials || std::ranges::any_of(sample_->got, is_largest)))
      return true;
    // Among so many changes, one gives any one element, above all if that is 0 or infinite.
    if (candidate.local && std::ranges::count(sample_->part, true) == 1) return true;
    // Any change that is large enough makes everything overflow.
    const auto in_range = std::ranges::count_if(
        sample_->got, [&](double x) { return magnitude(x) < sample_->format.max_finite(); });
    if (sample_->size() >= 16 && in_range == 0 && std::string_view(change.kind) != "overflow") return true;
    // The least change before a jump decides its ties.
    return change.parameter && candidate.parameters.size() == 1 && sample_->outline.at(change.step).steers &&
           magnitude(candidate.parameters[0] - change.parameter->start) <
               0x1p-10 * magnitude(change.parameter->start);
  }

  // Gives the values of one whose evidence is enough, and refutes any other.
  std::vector<double> weigh(Candidate& candidate) {
    std::vector<double> values = values_of(candidate, false);
    std::vector<double> closest = as_written_ ? values_of(candidate, true) : values;
    if (closest.empty() || sample_->misfit(values, false) < sample_->misfit(closest, false)) closest = values;
    candidate.misfit = sample_->misfit(closest, false);
    // Outside the part that fails, and inside.
    std::array<double, 2> before{};
    std::array<double, 2> after{};
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t side = sample_->counts(i, !sample_->part.empty()) ? 1 : 0;
      before.at(side) += sample_->misfit(i, before_[i]);
      after.at(side) += sample_->misfit(i, closest[i]);
    }
    candidate.explained = before[1] > after[1] ? 1 - (after[1] / before[1]) : 0;
    const bool is_small =
        !drifts_.empty() && !candidate.local && !candidate.change.rough && candidate.parameters.size() <= 1;
    const bool harms = !candidate.local && !fits_alike(before[0], after[0], infinity());
    // The test of a rounding allows for noise of its size, so it must itself have removed what is not noise.
    const bool is_partial = candidate.change.far_fetched
                                ? candidate.explained < nearly_all
                                : candidate.change.rough && candidate.explained < fully_explained &&
                                      candidate.misfit > static_cast<double>(values.size());
    // What a mask hides is no evidence for it.
    if (candidate.change.masks) closest = values_of(candidate, false, before_);
    for (size_t i = 0; candidate.local && i < closest.size(); ++i)
      closest[i] = sample_->part[i] ? closest[i] : before_[i];
    // Any change that makes a NaN would explain one, if it is made only there. Limiting the steps' range
    // rounds them, which is no evidence either way.
    for (size_t i = 0; sample_->has_wrong_specials && i < closest.size(); ++i) {
      const bool is_noise = larger(sample_->misfit(i, closest[i]), sample_->misfit(i, before_[i])) < 16;
      if (is_noise || (candidate.local && !is_finite(closest[i]))) closest[i] = before_[i];
    }
    const size_t fitted = candidate.is_notable ? 0 : candidate.parameters.size();
    const std::optional<size_t> rows = rows_reached(candidate);
    const double evidence = rows ? sample_->evidence_by_rows(before_, closest, fitted, *rows)
                                 : sample_->evidence(before_, closest, fitted);
    candidate.refuted = harms || is_partial || is_imitation(candidate) ||
                        candidate.explained < (is_small ? 0x1p-10 : least_explained) ||
                        ((drifts_.empty() || candidate.local) &&
                         evidence < least_evidence + std::log(static_cast<double>(tried_)));
    return values;
  }

  // The best that the sample passes, with any that fit alike, the shortest first.
  std::vector<Candidate> confirmed() {
    std::erase_if(candidates_, [](const Candidate& candidate) { return candidate.refuted; });
    std::ranges::stable_sort(candidates_, {},
                             [](const Candidate& c) { return std::pair(c.misfit, c.change.length); });
    const double before = sample_->misfit(sample_->truth, false);
    const auto useless =
        std::ranges::find_if(candidates_, [&](const Candidate& c) { return c.misfit >= before; });
    candidates_.resize(std::min<size_t>(useless - candidates_.begin(), most_finalists));
    std::vector<std::vector<double>> values(candidates_.size());
    parallel_for(candidates_.size(), 1, [&](size_t k) { values[k] = weigh(candidates_[k]); });
    // One that fits worse than another did is not the cause, even if the sample did not pass that other.
    double best = best_misfit_;
    for (const Candidate& candidate : candidates_) {
      if (candidate.refuted) continue;
      best = smaller(best, candidate.misfit);
      if (candidate.parameters.size() <= 1) best_misfit_ = smaller(best_misfit_, candidate.misfit);
    }
    std::vector<size_t> alike;
    for (size_t k = 0; k < candidates_.size(); ++k) {
      const Candidate& own = candidates_[k];
      if (!own.refuted && fits_alike(best, own.misfit - own.conceded, sample_->misfit(before_, false)))
        alike.push_back(k);
    }
    std::ranges::stable_sort(alike, {}, [&](size_t k) { return candidates_[k].length(); });
    std::vector<Candidate> found;
    for (int refuted = 0; const size_t k : alike) {
      Candidate& candidate = candidates_[k];
      const auto is_same = [&](const Candidate& other) { return other.change.text == candidate.change.text; };
      if (found.size() == most_causes || refuted == most_refuted) break;
      // A longer one is mostly the same change, told at a later step.
      if (!found.empty() && candidate.length() > found[0].length() + 1) break;
      // f16 rounds as TF32 does, and is no second guess in a problem that has none.
      const graph::Type format = candidate.change.format;
      const bool is_foreign = format && std::ranges::count(sample_->outline.formats, *format) == 0;
      if (std::ranges::any_of(found, is_same) || (is_foreign && !found.empty())) continue;
      candidate.refuted = !passes_under(runner_, candidate, values[k]);
      refuted += candidate.refuted ? 1 : 0;
      if (!candidate.refuted) found.push_back(candidate);
    }
    return found;
  }

  const Sample* sample_;
  Runner runner_;
  double budget_;
  double allowed_ = 0;
  std::span<const Drift> drifts_;
  std::vector<double> before_;  // What fits best with no change.
  bool as_written_ = false;
  size_t tried_ = 0;
  double best_misfit_ = infinity();
  std::vector<std::pair<double, Candidate>> promising_;
  std::vector<Candidate> unfitted_;
  std::vector<Candidate> candidates_;
};

}  // namespace

std::vector<Candidate> search(const Sample& sample, Window around, double budget, const Changes& suspects,
                              std::span<const Drift> drifts) {
  return Search(sample, budget, drifts).causes(suspects, around);
}

Json cause_json(const Sample& sample, const Candidate& candidate) {
  const Change& change = candidate.change;
  const Outline& outline = sample.outline;
  Json json{{"kind", change.kind},
            {"step", change.trial != nullptr ? Json() : Json(outline.expression(change.step))},
            {"text", change.lead + change.text + (candidate.local ? ", in " + sample.part_text() : "")},
            {"explained", candidate.explained},
            {"elements", sample.size()}};
  if (candidate.parameters.size() == 1) json["value"] = figure(candidate.parameters[0]);
  json.update(change.facts);
  if (change.format) json["format"] = name_of(*change.format);
  if (candidate.local) json["part"] = sample.part_text();
  if (const Json line = change.trial == nullptr ? outline.line(outline.uncast(change.step)) : Json();
      !line.is_null())
    json["source"] = line;
  return json;
}

}  // namespace ulplab::judge
