#include "experiments/math/verdict.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "experiments/math/inputs.hpp"
#include "experiments/math/maximum.hpp"
#include "lab/number_text.hpp"

namespace ulplab::math {
namespace {

// Ranges of x that hold every break: runs of binades in which tiles break the bound, cut to those tiles.
Json breaking_ranges(const Sweep& sweep, const Selection& tiles, const Bound& bound) {
  const Format format = sweep.criteria().argument;
  std::vector<std::pair<u64, u64>> ranges;
  for (const size_t tile : tiles) {
    const Tally& tally = sweep.scan(tile).tally;
    if (tally.special_mismatches.count == 0 && tally.peaks[bound.measure].value <= bound.limit) continue;
    ranges.emplace_back(sweep.point(tile, 0).x, sweep.point(tile, sweep.tiles()[tile].count - 1).x);
  }
  std::ranges::sort(ranges);
  Json merged = Json::array();
  for (size_t i = 0; i < ranges.size();) {
    auto [first, last] = ranges[i];
    const auto adjoins = [&](u64 next) {
      return ((next ^ last) & format.sign_mask()) == 0 &&
             is_nan(decode(format, next)) == is_nan(decode(format, last)) &&
             binade_of(format, 1, next).first - 1 <= binade_of(format, 1, last).last();
    };
    for (++i; i < ranges.size() && adjoins(ranges[i].first); ++i) last = std::max(last, ranges[i].second);
    if ((first & format.sign_mask()) != 0) std::swap(first, last);
    merged.push_back({hex_text(decode(format, first)), hex_text(decode(format, last))});
  }
  return merged;
}

}  // namespace

std::optional<BoundCheck> judge(const Sweep& sweep, const Bound& bound) {
  const Selection tiles = sweep.select([&](double x, double y) { return bound.domain.contains(x, y); });
  if (tiles.empty()) return std::nullopt;
  const Maximum found = maximum_against(sweep, tiles, bound.measure, bound.limit);
  const std::optional<double> worst = found.value(bound.measure);
  const u64 mismatches = total(sweep, tiles).tally.special_mismatches.count;

  BoundCheck check{bound.measure, bound.limit, bound.domain.text, bound.source, worst};
  check.settle(mismatches > 0, found.ceiling > bound.limit);

  if (bound.measure == Measure::excess) {
    check.details["formula"] = fmt::format("{} + floor({} |x|)", bound.limit, bound.slope);
    if (found.worst) {
      check.limit += sweep.criteria().allowance(found.worst->witness.input[0]);
      check.observed = found.worst->errors[Measure::steps];
    }
  }
  // Where the bound holds, for a plot against x. One that restricts y holds at every x.
  const bool by_x = bound.domain.argument == 0 && !bound.domain.spans.empty();
  for (const Span span : by_x ? bound.domain.spans : std::vector<Span>{{-infinity(), infinity()}})
    check.details["spans"].push_back({hex_text(span.low), hex_text(span.high)});
  check.details["witness"] = found.worst ? as_json(found.worst->witness) : Json();
  if (check.verdict != Verdict::fail) return check;

  check.details["special_mismatches"] = mismatches;
  if (const auto mismatch = first_occurrence(sweep, tiles, &Tally::special_mismatches)) {
    check.details["special_mismatch"] = as_json(mismatch->witness);
  }
  if (arity(sweep.criteria().meaning) == 1) check.details["breaks_in"] = breaking_ranges(sweep, tiles, bound);
  check.details["known"] =
      bound.known && worst <= bound.known->observed && (mismatches == 0 || bound.known->special_mismatches);
  return check;
}

}  // namespace ulplab::math
