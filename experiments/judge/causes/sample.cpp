#include "experiments/judge/causes/sample.hpp"

#include <numeric>
#include <ranges>

#include <fmt/ranges.h>

#include "experiments/judge/limits.hpp"
#include "lab/parallel.hpp"

namespace ulplab::judge {
namespace {

std::vector<int> mistakes_of(const Written& written) {
  std::vector<int> nodes(written.mistakes.size());
  std::ranges::transform(written.mistakes, nodes.begin(), &Mistake::node);
  return nodes;
}

// Rows whose mean misfit is above 2, and four times the median row's.
std::vector<bool> in_worst_rows(const Sample& sample) {
  const size_t width = sample.width();
  std::vector<double> means(sample.size() / width);
  for (size_t i = 0; i < means.size() * width; ++i)
    means[i / width] += sample.misfit(i, sample.truth[i]) / static_cast<double>(width);
  std::vector<double> sorted = means;
  std::ranges::sort(sorted);
  std::vector<bool> found(sample.size());
  for (size_t i = 0; i < means.size() * width; ++i)
    found[i] = means[i / width] > larger(2.0, 4 * sorted[sorted.size() / 2]);
  return found;
}

}  // namespace

Replayed replayed(const graph::Trial& trial, const Variant& variant, const Model& model, Values exact) {
  Replayed errors;
  parallel_for(errors.size(), 1, [&](size_t k) { errors.at(k) = trial.replay(variant, model, k, exact); });
  return errors;
}

Sample::Sample(const Written& written, const Subject& subject, Extents its_shape, Window its_window,
               const Model& its_model)
    : trial(*written.sources, {written.outputs[subject.output], its_window}, mistakes_of(written)),
      outline(written, trial),
      shape(std::move(its_shape)),
      window(its_window),
      model(its_model),
      format(subject.got.format()),
      got(window.count),
      truth(trial.run(trial.unchanged()).values),
      farthest_(std::ldexp(64.0, format.precision())) {
  for (size_t i = 0; i < size(); ++i) got[i] = subject.got[window.first + i];
}

void Sample::take_spreads(Values spreads) {
  const auto finite = [](double x) { return is_finite(x) ? magnitude(x) : 0; };
  for (size_t i = 0; i < size(); ++i) {
    const double size = smaller(larger(finite(got[i]), finite(truth[i])), format.max_finite());
    units.push_back(
        larger(std::hypot(finite(spreads[i]), ulp(format, size) / std::sqrt(12.0)), f64.min_normal()));
  }
}

void Sample::run_replays() {
  errors = replayed(trial, trial.unchanged(), model, truth);
  const Placed<double> spreads = graph::scatter_of(errors, size()).spread;
  take_spreads(spreads.values());
  const double factor = chance_factor(size());
  std::vector<bool> failing(size());
  for (size_t i = 0; i < size(); ++i) {
    const Known known({truth[i]}, spreads.values()[i], infinity(), factor, format);
    const double error = known.error_of(format, got[i]);
    failing_share += misfit(i, truth[i]) > 9 ? 1 / static_cast<double>(size()) : 0;
    has_wrong_specials |= !is_finite(error);
    failing[i] = error > known.allowed(format, got[i]);
  }
  find_part(std::ranges::count(failing, true) > 0 ? failing : in_worst_rows(*this));
}

// Along each axis it has the indices of the failing elements. It has those between too, unless the failures
// keep to a few indices, at each of which many elements fail.
void Sample::find_part(const std::vector<bool>& failing) {
  const Extents first = coordinates_of(window.first, shape);
  const Extents last = coordinates_of(window.end() - 1, shape);
  std::vector<bool> inside(size(), true);
  u64 inner = count_of(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    inner /= shape[axis];
    const auto place = [&](size_t i) { return ((window.first + i) / inner % shape[axis]) - first[axis]; };
    std::vector<bool> hit(last[axis] + 1 - first[axis]);
    for (size_t i = 0; i < size(); ++i) hit[place(i)] = hit[place(i)] || failing[i];
    const auto low = std::ranges::find(hit, true);
    if (low == hit.end()) return;
    const auto high = std::ranges::find(hit | std::views::reverse, true).base();
    const auto hits = std::count(low, high, true);
    const bool sparse = std::ranges::count(failing, true) < 4 * hits;
    if (sparse) std::fill(low, high, true);
    // Scattered failures miss the ends by chance.
    const auto outside = std::ssize(hit) - (high - low);
    if (sparse && outside * hits < 8 * (high - low - hits)) hit.assign(hit.size(), true);
    Extents& indices = part_indices_.emplace_back();
    for (u64 k = 0; k < hit.size(); ++k) {
      if (hit[k]) indices.push_back(first[axis] + k);
    }
    if (indices.size() == hit.size()) indices.clear();
    for (size_t i = 0; i < size(); ++i) inside[i] = inside[i] && hit[place(i)];
  }
  // A kernel over a flat array fails in a run, which begins or ends within a row.
  const auto low = std::ranges::find(failing, true);
  const auto high = std::ranges::find(failing | std::views::reverse, true).base();
  if (high - low < std::ranges::count(inside, true) && 4 * std::ranges::count(failing, true) > high - low &&
      std::cmp_greater(std::ranges::count(inside, true) - (high - low), 16)) {
    const Window run{window.first + (low - failing.begin()), static_cast<u64>(high - low)};
    part_run_ = run;
    for (size_t i = 0; i < size(); ++i) inside[i] = run.holds(window.first + i);
  }
  if (std::ranges::count(inside, false) > 0) part = std::move(inside);
}

std::string Sample::part_text() const {
  if (part_run_)
    return fmt::format("elements {} to {} of the flattened array", part_run_->first, part_run_->end() - 1);
  std::vector<std::string> texts;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Extents& indices = part_indices_[axis];
    if (indices.empty()) continue;
    std::string noun = axis + 1 == shape.size() ? "column" : "row";
    if (shape.size() == 1) noun = "element";
    if (axis + 2 < shape.size()) noun = "slice";
    std::string text = fmt::format("{}s {} to {}", noun, indices.front(), indices.back());
    if (indices.size() == 1) text = fmt::format("{} {}", noun, indices[0]);
    if (indices.size() <= indices.back() - indices.front())
      text = fmt::format("{} of the {}", indices.size(), text);
    texts.push_back(axis + 2 < shape.size() ? fmt::format("{} of axis {}", text, axis) : text);
  }
  return fmt::format("{}", fmt::join(texts, " and "));
}

void Sample::confine(std::vector<double>& values) const {
  for (size_t i = 0; i < size(); ++i) values[i] = part[i] ? values[i] : truth[i];
}

// No finite value is farther than a wrong NaN, which counts as 16 times the whole of the element.
double Sample::misfit(size_t i, double value) const {
  const double rounded = Grid{format}(value);
  if (rounded == got[i] || (is_nan(rounded) && is_nan(got[i]))) return 0;
  const double distance = magnitude(got[i] - rounded) / units[i];
  return distance < farthest_ ? distance * distance : farthest_ * farthest_;
}

double Sample::misfit(Values values, bool local) const {
  double sum = 0;
  for (size_t i = 0; i < size(); ++i) sum += misfit(i, counts(i, local) ? values[i] : truth[i]);
  return sum;
}

Projection Sample::project(Values direction, Values from, bool local) const {
  Projection sums;
  for (size_t i = 0; i < size(); ++i) {
    if (!counts(i, local) || !is_finite(got[i] - from[i])) continue;
    const double own = weighed(i, direction[i]);
    sums.along += own * weighed(i, got[i] - from[i]);
    sums.squares += own * own;
  }
  return sums;
}

// The replays know which errors go together, and rounding them gives equal values equal errors. Twelve may
// agree by luck, so it is no less than independent errors would give.
double Sample::chance_spread(Values direction, const Replayed& of, bool local) const {
  double squares = 0;
  for (const std::vector<double>& replay : of) {
    double along = 0;
    for (size_t i = 0; i < size(); ++i) {
      if (counts(i, local))
        along += weighed(i, direction[i]) * weighed(i, Grid{format}(truth[i] + replay[i]) - truth[i]);
    }
    squares += along * along / graph::replay_count;
  }
  return std::sqrt(larger(squares, project(direction, truth, local).squares));
}

// An element that was off by a, and is now within b, gives log(a / b). Nothing is surer than its last
// rounding, or than the misfit that is left.
double Sample::evidence(Values before, Values values, size_t parameters) const {
  const double left = misfit(values, false) / static_cast<double>(size());
  std::vector<std::tuple<double, u64, u64>> gains;
  for (size_t i = 0; i < size(); ++i) {
    const double step = is_finite(got[i]) ? ulp(format, got[i]) / units[i] : 1;
    const double floor = larger(left, larger(step * step / 12, 0x1p-10));
    const double gain = std::log((misfit(i, before[i]) + floor) / (misfit(i, values[i]) + floor)) / 2;
    if (gain != 0) gains.emplace_back(gain, bits_of(magnitude(got[i])), bits_of(magnitude(truth[i])));
  }
  std::ranges::sort(gains, std::greater());
  gains.erase(std::ranges::unique(gains).begin(), gains.end());
  double sum = 0;
  for (size_t k = parameters; k < gains.size(); ++k) sum += std::get<0>(gains[k]);
  return sum;
}

double Sample::evidence_by_rows(Values before, Values values, size_t parameters, size_t rows) const {
  std::vector<Projection> was(rows);
  std::vector<Projection> is(rows);
  for (size_t i = 0; i < size(); ++i) {
    const size_t row = i / (size() / rows);
    const double moved = weighed(i, values[i] - before[i]);
    was[row].along += moved * weighed(i, got[i] - before[i]);
    is[row].along += moved * weighed(i, got[i] - values[i]);
    is[row].squares = was[row].squares += moved * moved;
  }
  std::vector<double> gains(rows);
  for (size_t row = 0; row < rows; ++row)
    gains[row] = std::log((was[row].removed() + 1) / (is[row].removed() + 1)) / 2;
  std::ranges::sort(gains, std::greater());
  return std::reduce(gains.begin() + static_cast<i64>(std::min(parameters, rows)), gains.end());
}

}  // namespace ulplab::judge
