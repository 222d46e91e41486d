#include "experiments/judge/causes/systematic.hpp"

#include <numeric>
#include <set>

#include "kernels/graph/unit_cuts.hpp"
#include "lab/parallel.hpp"
#include "lab/random.hpp"

namespace ulplab::judge {
namespace {

// A kernel may round what the replays do not, such as an operand that it has scaled, and whole rows or
// columns then share an error. The output shows that itself: their parts of the projection scatter about the
// fit (the cluster-robust standard error of Liang and Zeger, 1986).
double clustered_spread(const Sample& sample, Values direction) {
  constexpr size_t fewest = 8;
  const size_t width = sample.width();
  const double amplitude = sample.project(direction, sample.truth, false).amplitude();
  std::array parts{std::vector<double>(width), std::vector<double>(((sample.size() - 1) / width) + 1)};
  for (size_t i = 0; i < sample.size(); ++i) {
    const double part = sample.weighed(i, direction[i]) *
                        sample.weighed(i, sample.got[i] - sample.truth[i] - (amplitude * direction[i]));
    parts[0][i % width] += part;
    parts[1][i / width] += part;
  }
  double most = 0;
  for (const std::vector<double>& own : parts) {
    if (own.size() >= fewest)
      most = larger(most, std::inner_product(own.begin(), own.end(), own.begin(), 0.0));
  }
  return std::sqrt(most);
}

// Adds the error of rounding the values, once they are scaled. A step takes that of its true values, since
// two grids in turn would beat against each other. Each row's e^0 is exact, or has a scale of its own, unless
// all weights are equal.
graph::Edit rounding_error(const graph::Trial& trial, Place place, Format format, double scale) {
  return [=, &trial](const Site& site) {
    std::vector<double> own(site.values.begin(), site.values.end());
    for (size_t k = 0; place.operand < 0 && k < own.size(); ++k)
      own[k] = trial.value_at(place.node, site.window.first + k);
    const auto ones = std::ranges::count(own, 1.0);
    const bool are_equal = 2 * ones > std::ssize(own) - std::ranges::count(own, 0.0);
    for (size_t k = 0; k < own.size(); ++k) {
      const double error = (Grid{format}(own[k] * scale) / scale) - own[k];
      if (is_finite(error) && (own[k] != 1 || are_equal)) site.values[k] += error;
    }
  };
}

// What conforming kernels do to a projection. Their noise averages out, and these do not:
//   the rounding of a constant, where the grade allows it;
//   the reference's own roundings, such as a small term that is always lost;
//   those of values that lie within a few ULPs of each other, such as nearly equal weights;
//   the errors of the working format and of a tensor core, all of which may point one way.
class Chance {
 public:
  explicit Chance(const Sample& sample) : sample_(&sample), coherent_(sample.size()) {
    const graph::Trial& trial = sample.trial;
    Variant unrounded = trial.unchanged();
    Variant wide = trial.unchanged();
    for (const int index : trial.plan().order) {
      const Kind kind = sample.outline.at(index).kind;
      if (kind == Kind::scalar) unrounded.rewrite(index).kind = Kind::copy;
      // A product does not round a factor that is exact.
      wide.rewrite(index).exact = true;
      if (kind == Kind::stored) wide.rewrite(index).kind = Kind::copy;
    }
    const Model wide_model{.accumulate = add_fp8_units() ? graph::Type(f32) : std::nullopt};
    constexpr size_t wide_replays = 2;
    std::array<std::vector<double>, wide_replays> small;
    parallel_for(errors_.size() + small.size(), 1, [&](size_t k) {
      (k < small.size() ? small.at(k) : errors_.at(k - small.size())) =
          k < small.size() ? trial.replay(wide, wide_model, k, sample.truth)
                           : trial.replay(unrounded, sample.model, k - small.size(), sample.truth);
    });
    for (size_t i = 0; i < sample.size(); ++i) coherent_[i] = 3 * std::hypot(small[0][i], small[1][i]);
    if (sample.model.eager) add_shifts();
    round_on_other_grids();
  }

  [[nodiscard]] Drift along(const std::vector<double>& direction) const {
    const Sample& sample = *sample_;
    Drift drift{direction, 0, 0, sample.chance_spread(direction, errors_, false)};
    double coherent = 0;
    for (size_t i = 0; i < sample.size(); ++i) {
      drift.direction[i] = sample.weighed(i, direction[i]) / sample.units[i];
      coherent += magnitude(sample.weighed(i, direction[i]) * sample.weighed(i, coherent_[i]));
    }
    const auto projected = [&](Values errors) {
      double sum = 0;
      for (size_t i = 0; i < sample.size(); ++i)
        sum += is_finite(errors[i]) ? drift.direction[i] * errors[i] : 0;
      return sum;
    };
    // Any of the constants may be rounded, and the steps in one of their ways.
    for (const std::vector<double>& shift : shifts_) {
      const double own = projected(shift);
      (own < 0 ? drift.low : drift.high) += own;
    }
    const double written = ways_.empty() ? 0 : projected(ways_[0]);
    (written < 0 ? drift.low : drift.high) += written;
    for (const std::vector<double>& way : ways_) {
      drift.low = smaller(drift.low, projected(way));
      drift.high = larger(drift.high, projected(way));
    }
    double regridded = 0;
    for (const std::vector<double>& errors : regridded_) regridded = std::hypot(regridded, projected(errors));
    // Two estimates of one spread, from 6 and 12 draws, are this far apart twice in a hundred.
    regridded /= std::sqrt(static_cast<double>(regridded_.size()));
    if (regridded > 2 * drift.spread) drift.spread = regridded;
    drift.spread = larger(drift.spread, clustered_spread(sample, direction));
    drift.low -= coherent;
    drift.high += coherent;
    drift.spreads = drift.spreads_from(sample, sample.truth);
    return drift;
  }

 private:
  [[nodiscard]] std::vector<std::vector<double>> errors_under(const std::vector<Variant>& variants,
                                                              Grid last) const {
    std::vector<std::vector<double>> all(variants.size());
    parallel_for(variants.size(), 1, [&](size_t k) {
      all[k] = sample_->trial.run(variants[k]).values;
      for (size_t i = 0; i < sample_->size(); ++i) all[k][i] = last(all[k][i]) - sample_->truth[i];
    });
    return all;
  }

  // An FP8 unit's noise is large, and its bias far smaller, since most terms have no bits to lose. So the
  // bias is that of the two such units on this data. Their sum leaves room for another order. Gives whether
  // there is any.
  bool add_fp8_units() {
    const Outline& outline = sample_->outline;
    std::vector variants(2, sample_->trial.unchanged());
    for (const int index : outline.steps) {
      const graph::StepErrors errors = errors_of(outline.graph(), outline.at(index), sample_->model);
      for (size_t k = 0; errors.in_fp8_unit() && k < variants.size(); ++k) {
        const matmul::Unit unit = fp8_units(errors).at(k);
        variants[k].add_again(index, [=, length = outline.at(index).length()](const Site& site) {
          parallel_for(site.values.size(), 64, [&](size_t row) {
            site.values[row] = matmul::unit_sum(
                unit, length, static_cast<size_t>(errors.unit_run),
                [&](size_t i) { return std::pair(site.terms[0](row, i), site.terms[1](row, i)); });
          });
        });
      }
    }
    if (variants[0].added_again.empty()) return false;
    for (const Variant& variant : variants) shifts_.push_back(errors_under({variant}, {})[0]);
    return true;
  }

  // A kernel may multiply by the reciprocal of a divisor, and round that. A rounded constant also changes the
  // roundings after it, so the steps are rounded in three ways: with no constant rounded, and with all.
  void add_shifts() {
    const Outline& outline = sample_->outline;
    std::vector<Variant> alone;
    std::vector ways(3, sample_->trial.unchanged());
    for (const int index : constants_of(outline)) {
      const Place reader = outline.readers(index)[0];
      const Grid grid{outline.at(reader.node).type.value_or(f64)};
      const double own = outline.number(index).value();
      const bool divides = outline.at(reader.node).kind == Kind::divide && reader.operand == 1;
      for (size_t way = 0; const double value : {grid(own), divides ? 1 / grid(1 / own) : grid(own)}) {
        ++way;
        if (grid.format.bits() >= 32 || value == own || !is_finite(value)) continue;
        const graph::Edit edit = each_value([=](double /*own*/) { return value; });
        ways[way].edit({index}, edit);
        if (way == 1 || divides) alone.emplace_back(sample_->trial.unchanged()).edit({index}, edit);
      }
    }
    if (alone.empty()) ways.erase(ways.begin() + 1, ways.end());
    for (Variant& way : ways) round_as_written(outline, way);
    std::ranges::move(errors_under(alone, {}), std::back_inserter(shifts_));
    ways_ = errors_under(ways, {sample_->format});
  }

  // A kernel may have scaled a step before it rounds it, as by a sum or by log2(e). Real roundings of the
  // steps so scaled have errors that go together just as far as their values do. Each also puts a product's
  // scale into its operands, in one of the usual ways.
  void round_on_other_grids() {
    constexpr size_t grids = 6;
    const Outline& outline = sample_->outline;
    std::vector variants(grids, sample_->trial.unchanged());
    for (u64 key = 0, turn = 0; Variant& variant : variants) {
      const auto round = [&](Place place, Format format, double scale) {
        variant.edit(place, rounding_error(sample_->trial, place, format, scale));
      };
      // One near a power of two would only undo itself.
      const auto any_scale = [&] { return std::exp2(0.1 + (0.8 * random_fraction(1, key++))); };
      for (const int index : outline.steps) {
        const graph::StepErrors errors = errors_of(outline.graph(), outline.at(index), sample_->model);
        if (errors.narrows) round({index}, errors.narrow, any_scale());
        for (int k = 0; k < 2; ++k) {
          if (errors.factors.at(k).rounded) round({index, k}, errors.factors.at(k).format, any_scale());
        }
        const std::vector<Folding> foldings = outline.foldings(index);
        if (!errors.narrows || turn >= foldings.size()) continue;
        for (const Place place : foldings[turn].places) round(place, errors.narrow, foldings[turn].factor);
      }
      ++turn;
    }
    regridded_ = errors_under(variants, {});
  }

  const Sample* sample_;
  Replayed errors_;
  std::vector<double> coherent_;
  std::vector<std::vector<double>> shifts_;
  std::vector<std::vector<double>> ways_;
  std::vector<std::vector<double>> regridded_;
};

// Another function that gives nearly all the output's very bits, in dozens of elements where the truth does
// not, is no accident of rounding, however wide the limits are.
std::optional<Drift> as_sibling(const Sample& sample, std::vector<double> direction) {
  constexpr double least_mended = 40;
  std::vector<double> values = sample.truth;
  for (size_t i = 0; i < values.size(); ++i) values[i] += is_finite(direction[i]) ? direction[i] : 0;
  const double before = sample.misfit(sample.truth, false);
  if (sample.misfit(values, false) >= before / 10) return std::nullopt;
  std::set<double> mended;
  for (size_t i = 0; i < values.size(); ++i) {
    const bool is_mended = sample.misfit(i, values[i]) == 0 && sample.misfit(i, sample.truth[i]) > 0;
    if (is_mended) mended.insert(sample.truth[i]);
    direction[i] = is_mended ? sign_of(direction[i]) / sample.units[i] : 0;
  }
  if (static_cast<double>(mended.size()) < least_mended) return std::nullopt;
  // Each of those is off by over half an ULP that way, and after the change by as much either way.
  Drift drift{std::move(direction)};
  drift.spreads = systematic_spreads * std::sqrt(static_cast<double>(mended.size() + 1) / least_mended);
  drift.spread = drift.spreads_from(sample, sample.truth) / drift.spreads;
  drift.high = larger(0.0, drift.spreads_from(sample, values) * drift.spread);
  drift.low = -drift.high;
  return drift;
}

}  // namespace

double Drift::spreads_from(const Sample& sample, Values values) const {
  double along = 0;
  for (size_t i = 0; i < sample.size(); ++i) {
    if (const double error = sample.got[i] - values[i]; is_finite(error)) along += direction[i] * error;
  }
  return larger(0.0, larger(low - along, along - high)) / spread;
}

Screened screen(const Sample& sample, double budget, const Changes& suspects) {
  // All threads wait for the longest run, such as one that reads a whole mask transposed.
  const double usual = trial_work(sample.trial.graph(), {sample.trial.root(), sample.window});
  Runner runner(sample, larger(budget / 8, 4 * usual));
  Screened found;
  // Those that would be beyond chance if all errors were independent. The rest cannot be.
  std::vector<std::pair<double, std::vector<double>>> likely;
  const auto try_all = [&](const Changes& changes) {
    std::vector<std::pair<double, std::vector<double>>> own(changes.size());
    std::vector<std::optional<Drift>> siblings(changes.size());
    found.tried += runner.in_batches(changes.size(), budget, [&](size_t k) {
      std::vector<double> direction = runner.direction(changes[k]);
      if (direction.empty()) return;
      if (changes[k].sibling) siblings[k] = as_sibling(sample, direction);
      const Projection sums = sample.project(direction, sample.truth, false);
      if (sums.removed() > systematic_spreads * systematic_spreads &&
          (changes[k].parameter || sums.amplitude() > 0.5))
        own[k] = {sums.removed(), std::move(direction)};
    });
    for (size_t k = 0; k < changes.size(); ++k) {
      if (own[k].first > 0) likely.push_back(std::move(own[k]));
      if (siblings[k]) found.drifts.push_back(std::move(*siblings[k]));
    }
  };
  try_all(suspects);
  for (auto* const family : {siblings, constants_and_factors, masks_and_heads, paddings, offsets,
                             stray_inputs, rewrites, dropped_terms, altered_scores}) {
    if (runner.work() < budget) try_all(family(sample.outline));
  }
  if (!likely.empty()) {
    const Chance chance(sample);
    std::vector<Drift> drifts(likely.size());
    parallel_for(likely.size(), 1, [&](size_t k) { drifts[k] = chance.along(likely[k].second); });
    for (Drift& drift : drifts) {
      if (drift.spreads > systematic_spreads) found.drifts.push_back(std::move(drift));
    }
  }
  std::ranges::stable_sort(found.drifts, std::greater(), &Drift::spreads);
  return found;
}

}  // namespace ulplab::judge
