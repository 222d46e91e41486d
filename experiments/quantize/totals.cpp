#include "experiments/quantize/totals.hpp"

#include <cmath>

#include "experiments/input.hpp"

namespace ulplab::quantize {
namespace {

constexpr size_t listed_tensors = 5;

// Zeros that stay zeros have no error.
double share_of(long double part, long double all) { return part == 0 ? 0 : static_cast<double>(part / all); }

}  // namespace

void Totals::add(const std::string& name, const Extents& shape, const Census& census, BlockCounts counts,
                 Losses losses) {
  const long double unit = census.unit();
  errors_ += losses.errors * unit * unit;
  values_ += losses.values * unit * unit;
  products_ += losses.products * unit * unit;
  bias_ += losses.bias * unit;
  if (losses.most > losses_.most) worst_ = {{"tensor", name}, {"index", coordinates_of(losses.worst, shape)}};
  if (!tensors_.empty()) losses.hash = random_bits(losses.hash, tensors_.size());
  losses_.merge(losses);
  counts_.merge(counts);
  elements_ += count_of(shape);
  blocks_ += blocks_of(shape, scheme).count();
  tensors_.emplace_back(
      losses.lost == count_of(shape) ? infinity() : std::sqrt(share_of(losses.errors, losses.values)), name);
}

void Totals::write(Row& row, const Settings& settings, bool by_tensor) const {
  const auto count = static_cast<double>(elements_);
  const u64 measured = elements_ - losses_.lost;
  const auto known = [&](double value) { return measured > 0 ? figure(value) : Json(); };
  const u64 scale_bits = (blocks_ * scheme.scale_format().bits()) +
                         (scheme.family == Family::nvfp4 ? f32.bits() * tensors_.size() : 0);
  row.subject = scheme.name;
  row.format = scheme.element;
  row.count = elements_;
  row.flushed = losses_.flushed;
  if (measured > 0) row.max_abs = losses_.most;
  row.seconds = seconds;
  row.details.update({{"relative_l2", known(std::sqrt(share_of(errors_, values_)))},
                      {"bias", known(share_of(bias_, measured))},
                      {"scale_bias", known(share_of(products_, values_))},
                      {"clipped_share", static_cast<double>(losses_.clipped) / count},
                      {"flushed_share", static_cast<double>(losses_.flushed) / count},
                      {"bits", scheme.element.bits() + (static_cast<double>(scale_bits) / count)},
                      {"not_finite", losses_.lost},
                      {"blocks", blocks_},
                      {"zero_blocks", counts_.zeros},
                      {"not_finite_blocks", counts_.not_finite},
                      {"worst_element", worst_},
                      {"result_hash", hash_text(losses_.hash)}});
  for (BoundCheck bound : settings.user_bounds()) {
    bound.observed = row.max_abs;
    bound.settle();
    row.bounds.push_back(bound);
    row.bounds.push_back(none_of(losses_.lost, "every result is finite"));
  }
  if (!by_tensor) return;
  std::vector<std::pair<double, std::string>> ranked = tensors_;
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, std::string>::first);
  row.details["median_tensor"] = figure(ranked[ranked.size() / 2].first);
  for (const auto& [error, name] : std::span(ranked).first(std::min(ranked.size(), listed_tensors)))
    row.details["worst_tensors"].push_back({{"name", name}, {"relative_l2", figure(error)}});
}

}  // namespace ulplab::quantize
