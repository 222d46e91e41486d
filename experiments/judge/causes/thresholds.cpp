// A step that is clamped, or taken as 0 where it is small.
#include "experiments/judge/causes/change.hpp"

namespace ulplab::judge {
namespace {

// Such as a clamp: what it does to a value x, and the measure of x that it compares with its limit.
struct Limiter {
  const char* words;
  double length;
  double (*measure)(double x);  // Those with the largest are changed,
  double sign;                  // and the limit is this times theirs.
  double (*limited)(double x, double limit);
};

constexpr auto limiters = std::to_array<Limiter>(
    {{"clamped in size at", 4.5, [](double x) { return magnitude(x); }, 1,
      [](double x, double limit) { return magnitude(x) > limit ? with_sign(x < 0, limit) : x; }},
     {"clamped above at", 4, [](double x) { return x; }, 1,
      [](double x, double limit) { return x > limit ? limit : x; }},
     {"clamped below at", 4, [](double x) { return -x; }, -1,
      [](double x, double limit) { return x < limit ? limit : x; }}});

}  // namespace

// A first guess clamps as many of the step's values as there are failing elements.
Changes clamps(const Outline& outline, double share) {
  Changes changes;
  for (const Place place : outline.places) {
    const int source = outline.source(place);
    const graph::Window window = outline.trial().plan().windows[source];
    for (const Limiter& limiter : limiters) {
      std::vector<double> measures;
      for (u64 k = 0, stride = 1 + (window.count >> 13 << 1); k < window.count; k += stride) {
        if (const double x = outline.trial().value_at(source, window.first + k); is_finite(x))
          measures.push_back(limiter.measure(x));
      }
      if (measures.size() < 8) break;
      const auto passed_by = [&](double part) {
        const i64 count = std::ssize(measures);
        const auto rank = measures.begin() +
                          std::clamp<i64>(std::lround(part * static_cast<double>(count)), 1, count * 3 / 4);
        std::ranges::nth_element(measures, rank, std::greater());
        return limiter.sign * *rank;
      };
      const auto settle = [=, &outline](Change& change, Values fitted) {
        change.text =
            fmt::format("{} were {} {}", outline.name(place), limiter.words, number_text(fitted[0]));
      };
      const auto make = [=](Variant& variant, Values value) {
        variant.edit(place,
                     each_value([=, limit = value[0]](double x) { return limiter.limited(x, limit); }));
      };
      const double guess = passed_by(share);
      const double step = 0x1p-12 * (guess != 0 ? guess : outline.typical_size(source));
      changes.push_back({"convention", place.node, limiter.length, "", make,
                         Parameter{limiter.sign * infinity(),
                                   step,
                                   {0},
                                   settle,
                                   1,
                                   {guess, passed_by(share / 8), passed_by(3 * share)},
                                   true}});
    }
  }
  return changes;
}

// Such as the small probabilities that a kernel skips. A jump has no slope to fit by, so the limit is tried
// at powers of two and of ten.
Changes cutoffs(const Outline& outline) {
  std::vector<std::pair<double, std::string>> limits;
  for (int power = 6; power <= 20; power += 2)
    limits.emplace_back(power_of_two(-power), fmt::format("2^-{}", power));
  for (int power = 2; power <= 8; ++power)
    limits.emplace_back(std::pow(10.0, -power), fmt::format("1e-{}", power));
  Changes changes;
  for (const int index : outline.steps) {
    const Node& node = outline.at(index);
    if (!calls(node.kind == Kind::divide ? outline.at(outline.uncast(node.operands[0].node)) : node,
               Real::exp))
      continue;
    for (const auto& [limit, text] : limits) {
      const auto is_cut = [limit = limit](double x) { return x > 0 && x < limit; };
      if (!outline.has_value(index, is_cut)) continue;
      changes.push_back(
          fixed("convention", index, 4, outline.name({index}) + " were taken as 0 below " + text,
                [=](Variant& variant) {
                  variant.edit({index}, each_value([=](double x) { return is_cut(x) ? 0 : x; }));
                }));
    }
  }
  return changes;
}

}  // namespace ulplab::judge
