#include "experiments/math/summary.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "experiments/math/inputs.hpp"
#include "experiments/math/maximum.hpp"
#include "lab/number_text.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab::math {
namespace {

u64 count_inputs(const Sweep& sweep, const Selection& tiles) {
  u64 count = 0;
  for (const size_t tile : tiles) count += sweep.tiles()[tile].count;
  return count;
}

// Each term is right to within the screen's radius, or 2^-40 from MPFR, which can exceed a tiny `ceiling`.
Json mean_signed_ulp(const Sweep& sweep, const Selection& tiles, double ceiling) {
  ExactSum sum;
  u64 count = 0;
  for (const size_t tile : tiles) {
    sum.add(sweep.scan(tile).signed_ulp);
    count += sweep.scan(tile).tally.measured;
  }
  return count == 0 ? Json() : figure(std::clamp(sum.rounded(f64, count), -ceiling, ceiling));
}

std::optional<u64> max_steps(const Sweep& sweep, const Selection& tiles) {
  Peak peak;
  for (const size_t tile : tiles) peak.merge(sweep.scan(tile).tally.peaks[Measure::steps]);
  if (peak.empty()) return std::nullopt;
  if (peak.value < 0x1p53) return static_cast<u64>(peak.value);
  return maximum(sweep, tiles, Measure::steps).worst.value_or(Finding{}).witness.outcome.steps;
}

Json histogram(const Sweep& sweep, const Selection& tiles) {
  std::array<u64, histogram_bins> counts{};
  for (const size_t tile : tiles) {
    for (int bin = 0; bin < histogram_bins; ++bin) counts[bin] += sweep.reports()[tile].histogram[bin];
  }
  return histogram_json(counts);
}

Json witness_or_null(const std::optional<Finding>& finding) {
  return finding ? as_json(finding->witness) : Json();
}

}  // namespace

std::vector<Region> regions_of(const Sweep& sweep, const std::optional<Domain>& landmark) {
  if (landmark) {
    Selection inside = tiles_in(sweep, *landmark);
    Selection outside = sweep.select([&](double x, double y) { return !landmark->contains(x, y); });
    if (!inside.empty() && !outside.empty())
      return {{landmark->text, std::move(inside)}, {"elsewhere", std::move(outside)}};
  }
  return {{"all", sweep.every_tile()}};
}

void summarise(const Sweep& sweep, std::span<const Region> regions, Row& row) {
  Maximum ulp;
  Maximum absolute;
  Scan whole;
  Json parts = Json::array();
  for (const auto& [name, tiles] : regions) {
    const Maximum part_ulp = maximum(sweep, tiles, Measure::ulp);
    const Maximum part_absolute = maximum(sweep, tiles, Measure::absolute);
    ulp.ceiling = std::max(ulp.ceiling, part_ulp.ceiling);
    absolute.ceiling = std::max(absolute.ceiling, part_absolute.ceiling);
    const Selection counted = sweep.counted(tiles);
    const Scan sum = total(sweep, counted);
    whole.merge(sum);
    const std::optional<u64> steps = max_steps(sweep, tiles);
    row.max_steps = std::max(row.max_steps, steps);
    parts.push_back({{"domain", name},
                     {"count", count_inputs(sweep, counted)},
                     {"max_ulp", figure(part_ulp.value(Measure::ulp))},
                     {"max_steps", steps ? Json(*steps) : Json()},
                     {"max_abs", figure(part_absolute.value(Measure::absolute))},
                     {"misrounded", sum.tally.misrounded},
                     {"special_mismatches", sum.tally.special_mismatches.count},
                     {"mean_signed_ulp", mean_signed_ulp(sweep, counted, part_ulp.ceiling)},
                     {"worst", witness_or_null(part_ulp.worst)}});
  }

  ulp.worst = sweep.worst_examined(Measure::ulp);
  absolute.worst = sweep.worst_examined(Measure::absolute);
  const Selection all = sweep.counted(sweep.every_tile());
  row.count = count_inputs(sweep, all);
  row.take_counts(whole.tally);
  row.undecided = whole.open;
  row.max_ulp = ulp.value(Measure::ulp);
  if (ulp.ceiling >= 0) row.max_ulp_upper = std::max(ulp.ceiling, row.max_ulp.value_or(0));
  row.max_abs = absolute.value(Measure::absolute);
  if (ulp.worst) row.worst = ulp.worst->witness;
  if (sweep.size() == 1) {
    const Finding only = sweep.examine(std::array{sweep.input(0, 0)})[0];
    if (only.decided) row.worst = only.witness;
  }

  row.details["mean_signed_ulp"] = mean_signed_ulp(sweep, all, ulp.ceiling);
  row.details["max_abs_upper"] =
      absolute.ceiling >= 0 ? figure(std::max(absolute.ceiling, row.max_abs.value_or(0))) : Json();
  row.details["worst_abs"] = witness_or_null(absolute.worst);
  const auto example = [&](Occurrences Tally::* kind) {
    return (whole.tally.*kind).count == 0 ? Json() : witness_or_null(first_occurrence(sweep, all, kind));
  };
  row.details["examples"] = {{"special_mismatch", example(&Tally::special_mismatches)},
                             {"flushed", example(&Tally::flushed)},
                             {"wrong_zero_sign", example(&Tally::wrong_zero_signs)}};
  row.details["confirmed"] = sweep.confirmed();
  row.details["audited"] = sweep.audited();
  row.details["regions"] = regions.size() > 1 ? parts : Json::array();
  row.details["histogram"] = histogram(sweep, all);
}

void summarise_search(const Sweep& sweep, Json& search) {
  const Selection all = sweep.every_tile();
  const Selection sample = sweep.counted(all);
  const Selection found(all.begin() + std::ssize(sample), all.end());
  const Scan sum = total(sweep, found);
  search.update(
      {{"sample_max_ulp", figure(maximum(sweep, sample, Measure::ulp).value(Measure::ulp))},
       {"worst", witness_or_null(maximum(sweep, found, Measure::ulp).worst)},
       {"special_mismatches", sum.tally.special_mismatches.count},
       {"special_mismatch", witness_or_null(first_occurrence(sweep, found, &Tally::special_mismatches))},
       {"undecided", sum.open}});
}

Json worst_by_binade(const Sweep& sweep) {
  const Format format = sweep.criteria().argument;
  const auto binade = [&](u64 code) { return binade_of(format, arity(sweep.criteria().meaning), code); };
  std::map<u64, Selection> members;
  Run last{0, 0};
  for (const size_t tile : sweep.select([](double x, double /*y*/) { return x != 0 && is_finite(x); })) {
    if (const u64 code = sweep.tiles()[tile].box.x.first; code - last.first >= last.count)
      last = binade(code);
    if (!sweep.scan(tile).tally.peaks[Measure::ulp].empty()) members[last.first].push_back(tile);
  }
  // Two inputs stand for each binade: those of its peaks or, below what the screen can rank, its ends.
  std::vector<Tile> inputs;
  std::vector<Run> spans;
  for (const auto& [first, tiles] : members) {
    const auto peak = [&](Measure measure) {
      const size_t tile = ranked(sweep, tiles, measure, 1).front();
      const Peak top = sweep.scan(tile).tally.peaks[measure];
      return std::pair(top.value, sweep.input(tile, top.index));
    };
    const size_t lowest = std::ranges::min(tiles, {}, [&](size_t tile) { return sweep.point(tile, 0).x; });
    const auto last_of = [&](size_t tile) { return sweep.input(tile, sweep.tiles()[tile].count - 1); };
    const size_t highest = std::ranges::max(tiles, {}, [&](size_t tile) { return last_of(tile).front().x; });
    const auto [ulp, at] = peak(Measure::ulp);
    // 8 times the screens' radii, in ULP of f32 and of f64.
    const double least_ranked = format == f64 ? 0x1p-16 : 0x1p-20;
    const bool unranked =
        ulp < least_ranked && total(sweep, tiles).tally.measured == count_inputs(sweep, tiles);
    inputs.push_back(unranked ? sweep.input(lowest, 0) : at);
    inputs.push_back(unranked ? last_of(highest) : peak(Measure::absolute).second);
    u64 from = ~0ULL;
    u64 to = 0;
    for (const size_t tile : tiles) {
      from = std::min(from, sweep.tiles()[tile].box.x.first);
      to = std::max(to, sweep.tiles()[tile].box.x.last());
    }
    spans.push_back({from, to - from + 1});
  }
  const std::vector<Finding> findings = sweep.examine(inputs);
  Json binades = Json::array();
  for (size_t i = 0; i < spans.size(); ++i) {
    const auto worse = [&](Measure measure) -> const Finding& {
      return findings[(2 * i) +
                      (findings[(2 * i) + 1].errors[measure] > findings[2 * i].errors[measure] ? 1 : 0)];
    };
    if (!worse(Measure::ulp).decided) continue;
    Json input = Json::array();
    for (const double x : worse(Measure::ulp).witness.input) input.push_back(hex_text(x));
    binades.push_back({{"from", hex_text(decode(format, spans[i].first))},
                       {"to", hex_text(decode(format, spans[i].last()))},
                       {"max_ulp", figure(worse(Measure::ulp).errors[Measure::ulp])},
                       {"max_abs", figure(worse(Measure::absolute).errors[Measure::absolute])},
                       {"input", std::move(input)}});
  }
  return binades;
}

Json throughput(Engine& engine, const Sweep& sweep, const Selection& region) {
  constexpr u64 most = 1 << 14;
  const Selection tiles = sweep.counted(region);
  const u64 stride = (count_inputs(sweep, tiles) + most - 1) / most;
  std::vector<Point> points;
  u64 offset = 0;
  for (const size_t tile : tiles) {
    for (; offset < sweep.tiles()[tile].count; offset += stride) {
      const Point point = sweep.point(tile, offset);
      if (is_finite(decode(sweep.criteria().argument, point.x))) points.push_back(point);
    }
    offset -= sweep.tiles()[tile].count;
  }
  return points.size() < 256 ? Json() : figure(engine.throughput(points));
}

}  // namespace ulplab::math
