#include "experiments/math/sweep.hpp"

#include <algorithm>

#include "experiments/math/inputs.hpp"
#include "lab/failure.hpp"
#include "lab/parallel.hpp"

namespace ulplab::math {
namespace {

constexpr size_t audits_per_pass = 4096;

// A few thousand calls take milliseconds, less than it takes to wait for every core of a busy machine.
template <class Body>
void on_mpfr(size_t count, const Body& body) {
  parallel_for(count, 8, body,
               count > 2 * audits_per_pass ? omp_get_max_threads() : std::min(omp_get_max_threads(), 8));
}

}  // namespace

void keep_worse(std::optional<Finding>& worst, const Finding& other, Measure measure,
                const Criteria& criteria) {
  if (!Tally().add(other.witness.outcome, 0, criteria.flushes)) return;
  if (!worst || other.errors[measure] > worst->errors[measure] ||
      (other.errors[measure] == worst->errors[measure] && other.point < worst->point)) {
    worst = other;
  }
}

Sweep::Sweep(Engine& engine, const Criteria& criteria, u64 confirm_limit,
             std::function<void(double)> progress)
    : engine_(&engine), criteria_(criteria), confirm_limit_(confirm_limit), progress_(std::move(progress)) {}

reference::Call Sweep::call(Point point) const {
  return {criteria_.meaning, decode(criteria_.argument, point.x), decode(criteria_.argument, point.y)};
}

void Sweep::add(std::span<const Patch> patches, u64 key) {
  const std::vector<Tile> tiles = cut_into_tiles(patches, key);
  if (tiles.empty()) return;
  Screened screened = engine_->screen(tiles, {}, progress_);
  const size_t first = tiles_.size();
  tiles_.insert(tiles_.end(), tiles.begin(), tiles.end());
  if (first == 0) {
    reports_ = std::move(screened.reports);
  } else {
    reports_.insert(reports_.end(), screened.reports.begin(), screened.reports.end());
  }
  audit(first);
  if (screened.cases && screened.cases->size() <= confirmations_left()) {
    for (Case& open : *screened.cases) open.tile += first;
    confirm(std::move(*screened.cases));
  } else {
    confirm_in_groups(first);
  }
}

void Sweep::audit(size_t first_tile) {
  if (criteria_.format == f64) return;
  const size_t available = tiles_.size() - first_tile;
  const size_t count = std::min(available, audits_per_pass);
  on_mpfr(count, [&](size_t i) {
    const size_t tile = first_tile + (i * available / count);
    const reference::Call at = call(point(tile, tiles_[tile].audit));
    const Enclosure claim = reports_[tile].audited;
    if (!reference::encloses(claim, at, criteria_.rounding)) {
      throw MachineError(
          "the screen failed its audit, so no figure is given: at ({:a}, {:a}) MPFR's value is not within "
          "{:a} of {:a}",
          at.x, at.y, claim.radius, claim.mid);
    }
  });
  audited_ += count;
}

// The tiles with the fewest open inputs go first, so that the limit settles as many tiles as it can.
void Sweep::confirm_in_groups(size_t first_tile) {
  Selection waiting;
  u64 total = 0;
  for (size_t tile = first_tile; tile < tiles_.size(); ++tile) {
    if (scan(tile).open > 0) waiting.push_back(tile);
    total += scan(tile).open;
  }
  std::ranges::stable_sort(waiting, {}, [&](size_t tile) { return scan(tile).open; });
  const u64 before = confirmed_;
  total = std::min(total, confirmations_left());
  for (auto next = waiting.begin(); next != waiting.end() && confirmed_ < confirm_limit_;) {
    progress_(static_cast<double>(confirmed_ - before) / static_cast<double>(total));
    Selection group;
    for (u64 open = 0;
         next != waiting.end() && open < confirmations_left() && open + scan(*next).open <= case_capacity;
         ++next) {
      open += scan(*next).open;
      group.push_back(*next);
    }
    auto cases = rescreen(group, {});
    if (!cases) throw MachineError("the subject gave different results when it was run again");
    confirm(std::move(*cases));
  }
}

void Sweep::confirm(std::vector<Case> cases) {
  std::ranges::sort(cases, {}, [](const Case& open) { return std::pair(open.tile, open.offset); });
  cases.resize(std::min<u64>(cases.size(), confirmations_left()));
  confirmed_ += cases.size();
  std::vector<Outcome> outcomes(cases.size());
  on_mpfr(cases.size(), [&](size_t i) {
    outcomes[i] =
        reference::decide(call(point(cases[i].tile, cases[i].offset)), decode(criteria_.format, cases[i].got),
                          criteria_.format, criteria_.rule(), reference::Depth::rounding)
            .outcome;
  });
  for (size_t i = 0; i < cases.size(); ++i) {
    TileReport& report = reports_[cases[i].tile];
    Scan decided;
    if (decided.add(criteria_, call(point(cases[i].tile, cases[i].offset)).x, outcomes[i], cases[i].offset)) {
      ++report.histogram[histogram_bin(outcomes[i].ulp)];
    }
    report.scan.merge(decided);
    if (--report.scan.open == 0) report.scan.open_ceilings = {};
  }
}

std::optional<std::vector<Case>> Sweep::rescreen(const Selection& tiles, Focus focus) const {
  std::vector<Tile> chosen;
  chosen.reserve(tiles.size());
  for (const size_t tile : tiles) chosen.push_back(tiles_[tile]);
  auto cases = engine_->screen(chosen, focus, [](double /*fraction*/) {}).cases;
  if (cases) {
    for (Case& found : *cases) found.tile = tiles[found.tile];
  }
  return cases;
}

std::optional<std::vector<Point>> Sweep::contenders(const Selection& tiles, Measure measure, double threshold,
                                                    size_t most) const {
  const auto cases = rescreen(tiles, {true, measure, threshold});
  if (!cases || cases->size() > most) return std::nullopt;
  std::vector<Point> points;
  for (const Case& found : *cases) points.push_back(point(found.tile, found.offset));
  return points;
}

std::vector<Finding> Sweep::examine(std::span<const Point> points) const {
  const std::vector<u64> results = engine_->evaluate(points);
  std::vector<Finding> findings(points.size());
  on_mpfr(points.size(), [&](size_t i) {
    const reference::Call at = call(points[i]);
    const double got = decode(criteria_.format, results[i]);
    reference::Decision decision =
        reference::decide(at, got, criteria_.format, criteria_.rule(), reference::Depth::figures);
    std::vector<double> input{at.x, at.y};
    input.resize(arity(at.function));
    findings[i] = {
        points[i],
        {std::move(input), std::nullopt, got, decision.rounded, std::move(decision.exact), decision.outcome},
        figures(decision.outcome, criteria_.allowance(at.x))};
  });
  for (const Finding& finding : findings) {
    for (const Measure measure : {Measure::ulp, Measure::absolute})
      keep_worse(worst_examined_[measure], finding, measure, criteria_);
  }
  return findings;
}

Selection Sweep::select(const std::function<bool(double, double)>& wanted) const {
  Selection tiles;
  for (size_t tile = 0; tile < tiles_.size(); ++tile) {
    const reference::Call at = call({tiles_[tile].patch.x.first, tiles_[tile].patch.y.first});
    if (wanted(at.x, at.y)) tiles.push_back(tile);
  }
  return tiles;
}

}  // namespace ulplab::math
