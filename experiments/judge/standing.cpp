#include "experiments/judge/standing.hpp"

#include "kernels/device/host_machine.hpp"

namespace ulplab::judge {

void ElementTally::merge(const ElementTally& other) {
  add(other);
  suspects.merge(other.suspects);
  heat.merge(other.heat);
  for (size_t series = 0; series < series_count; ++series)
    envelopes.at(series).merge(other.envelopes.at(series));
}

Standing::Standing(const Model& grade, const Extents& shape, std::optional<Tolerance> given,
                   const graph::Boxes& boxes, const std::vector<Window>& sample)
    : model(grade),
      elements(given, {count_of(shape), width_of(shape)}),
      groups(count_of(shape), width_of(shape)),
      width_(width_of(shape)),
      blank_heat_(elements.heat),
      factor_(chance_factor(count_of(shape))),
      given_(given),
      boxes_(boxes) {
  for (const Window window : sample) sampled.push_back({window});
}

WindowSums Standing::add_on_host(const LimitPass& pass) {
  const HostMachine::Buffer<GroupSums> sums(pass.segments.count());
  const auto piece = [&](ElementTally& own, size_t begin, size_t end) {
    vectorized([&] {
      for (size_t segment = begin; segment < end; ++segment) sums.data()[segment] = pass(segment, own, own);
    });
  };
  elements.merge(parallel_merge(sums.size(), ElementTally(given_, blank_heat_), piece, 256));
  return window_sums<HostMachine>(pass.segments, sums.data());
}

WindowSums Standing::add_on_gpu(const LimitPass& pass, Resident& resident) {
  LimitFindings found = resident.hold_to_limits(pass, given_);
  const Placed<double> shares = found.shares.fetched();
  const auto piece = [&](ElementTally& own, size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      if (const double share = shares.values()[i]; share != 0) own.suspect(pass.pairs.first + i, share);
    }
  };
  ElementTally tally = parallel_merge(shares.size, ElementTally(given_, blank_heat_), piece);
  tally.add(found.counts);
  tally.envelopes = std::move(found.envelopes);
  elements.merge(tally);
  return std::move(found.sums);
}

void Standing::add(const Truth& truth, graph::Scatter scatter) {
  const Window window = truth.window;
  if (truth.resident() == nullptr)
    scatter = {scatter.spread.fetched(), scatter.bound.fetched(), scatter.squares.fetched()};
  const LimitPass pass{truth.pairs(),
                       {window, width_},
                       scatter.spread.data.get(),
                       scatter.bound.data.get(),
                       scatter.squares.data.get(),
                       factor_,
                       honest_margin,
                       truth.estimated};
  groups.add(pass.segments,
             truth.resident() == nullptr ? add_on_host(pass) : add_on_gpu(pass, *truth.resident()));

  const auto fill = [&](Sampled& sample) {
    const u64 next = sample.window.first + sample.known.size();
    if (!window.holds(next) || !sample.window.holds(next)) return;
    const u64 count = std::min(window.end(), sample.window.end()) - next;
    const Placed<DoubleDouble> truths = truth.values().fetched(next - window.first, count);
    const Placed<double> spreads = scatter.spread.fetched(next - window.first, count);
    const Placed<double> bounds = scatter.bound.fetched(next - window.first, count);
    for (u64 k = 0; k < count; ++k)
      sample.known.emplace_back(truths.values()[k], spreads.values()[k], bounds.values()[k], factor_,
                                pass.pairs.format);
  };
  std::ranges::for_each(sampled, fill);
  if (screened) fill(*screened);
  const std::vector<Suspects::Entry> ranked = elements.suspects.ranked();
  if (ranked.empty() || !window.holds(ranked[0].index)) return;
  const Window box = boxes_.holding(ranked[0].index);
  const u64 first = std::max(box.first, window.first);
  fill(worst.emplace(Sampled{{first, std::min(box.end(), window.end()) - first}}));
}

double Standing::typical_size() const {
  const std::vector<Envelope::Point> sizes = elements.envelopes[nonzero_sizes].points();
  u64 count = 0;
  for (const Envelope::Point& point : sizes) count += point.count;
  double mean = 0;
  for (const Envelope::Point& point : sizes)
    mean += point.size / static_cast<double>(count) * static_cast<double>(point.count);
  for (u64 below = 0; const Envelope::Point& point : sizes) {
    below += point.count;
    if (10 * below >= 9 * (count - 1)) return smaller(mean, point.size);
  }
  return infinity();
}

}  // namespace ulplab::judge
