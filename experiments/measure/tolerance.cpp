#include "experiments/measure/tolerance.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "lab/failure.hpp"
#include "lab/number_text.hpp"

namespace ulplab {
namespace {

using Points = std::vector<Envelope::Point>;

// 0, and 1, 2 and 5 times each power of ten, in order.
const std::vector<double>& round_numbers() {
  static const std::vector<double> numbers = [] {
    std::vector<double> all{0};
    for (int power = -323; power < 308; ++power) {
      for (const int digit : {1, 2, 5})
        all.push_back(parse_number(fmt::format("{}e{}", digit, power), f64).value().value);
    }
    all.push_back(infinity());
    return all;
  }();
  return numbers;
}

bool catches(const Tolerance& tolerance, const Points& bug) {
  return std::ranges::any_of(bug,
                             [&](const auto& point) { return !tolerance.admits(point.size, point.error); });
}

// For each round rtol from the format's unit roundoff up, the least round atol that admits these errors
// anywhere in their bins. The tightest comes first: that with the least mean of log(atol + rtol |truth|),
// where an atol must gain a factor of 2, since it will not scale with other data.
std::vector<Tolerance> admitting(const Points& needs, Format format) {
  const std::vector<double>& numbers = round_numbers();
  std::vector<std::pair<double, Tolerance>> found;
  for (auto rtol = std::ranges::lower_bound(numbers, format.unit_roundoff()); *rtol < 1; ++rtol) {
    double rest = 0;
    for (const auto& point : needs) {
      const double edge = double_of(bits_of(point.size) >> Envelope::bin_shift << Envelope::bin_shift);
      rest = larger(rest, point.error - (*rtol * edge));
    }
    const double atol = *std::ranges::lower_bound(numbers, rest);
    double looseness = 0;
    // A double's bits are a piecewise linear logarithm, and the same on every machine.
    for (const auto& point : needs) {
      const double room = (atol + (*rtol * larger(point.size, format.min_normal()))) * (atol > 0 ? 2 : 1);
      looseness += static_cast<double>(point.count) * static_cast<double>(bits_of(room));
    }
    if (is_finite(atol)) found.emplace_back(looseness, Tolerance{*rtol, atol});
  }
  std::ranges::stable_sort(found, {}, [](const auto& entry) { return entry.first; });
  std::vector<Tolerance> tolerances(found.size());
  std::ranges::transform(found, tolerances.begin(), [](const auto& entry) { return entry.second; });
  return tolerances;
}

Json pair_json(const std::vector<Tolerance>& tolerances) {
  return tolerances.empty() ? Json() : Json{{"rtol", tolerances[0].rtol}, {"atol", tolerances[0].atol}};
}

template <class Test>
Json names_where(const std::vector<NamedEnvelope>& results, const Test& test) {
  Json names = Json::array();
  for (const auto& [name, errors] : results) {
    if (test(errors)) names.push_back(name);
  }
  return names;
}

}  // namespace

Json ToleranceStudy::json() const {
  Envelope reached;
  for (const auto& result : honest) reached.merge(result.errors);
  std::vector<Points> bugs(planted.size());
  std::ranges::transform(planted, bugs.begin(), [](const auto& bug) { return bug.errors.points(); });
  const auto separates = [&](const Tolerance& tolerance) {
    return std::ranges::all_of(bugs, [&](const Points& bug) { return catches(tolerance, bug); });
  };

  Json result{{"rtol", nullptr}, {"atol", nullptr}, {"margin", nullptr}, {"separable", false}};
  for (const double margin : {honest_margin, honest_margin / 2, 1.0}) {
    Points needs = reached.points();
    for (Envelope::Point point : allowed.points()) {
      point.error *= margin / honest_margin;
      needs.push_back(point);
    }
    const std::vector<Tolerance> candidates = admitting(needs, format);
    if (margin == honest_margin) {
      result["honest"] = pair_json(candidates);
      result["unseparated"] = names_where(planted, [&](const Envelope& bug) {
        return candidates.empty() || !catches(candidates[0], bug.points());
      });
    }
    if (const auto chosen = std::ranges::find_if(candidates, separates); chosen != candidates.end()) {
      result.update(pair_json({*chosen}));
      result.update({{"margin", margin}, {"separable", true}, {"unseparated", Json::array()}});
      break;
    }
  }
  result["planted"] = names_where(planted, [](const Envelope&) { return true; });
  result["audit"] = nullptr;
  if (!given) return result;
  const Json rejected = names_where(honest, [](const Envelope& errors) { return errors.outside() > 0; });
  const Json accepted = names_where(planted, [](const Envelope& errors) { return errors.outside() == 0; });
  const std::array audits{"sound", "too_tight", "too_loose", "both"};
  result.update({{"audit", audits.at((rejected.empty() ? 0 : 1) + (accepted.empty() ? 0 : 2))},
                 {"rejects", rejected},
                 {"accepts", accepted}});
  return result;
}

Json ToleranceStudy::of_output(const Envelope& errors) const {
  return {{"needed", pair_json(admitting(errors.points(), format))},
          {"outside", given ? Json(errors.outside()) : Json()}};
}

Json tolerance_json(std::optional<Tolerance> tolerance) {
  if (tolerance && !(tolerance->rtol >= 0 && tolerance->atol >= 0))
    throw InputError("`rtol` and `atol` cannot be negative or NaN");
  return tolerance ? Json{{"rtol", figure(tolerance->rtol)}, {"atol", figure(tolerance->atol)}}
                   : Json::object();
}

std::optional<Narrower> narrower_than(Format format) {
  if (format == f64) return Narrower{f32, "f32"};
  if (format == f32) return Narrower{tf32, "TF32"};
  if (format.precision() > bf16.precision()) return Narrower{bf16, "bf16"};
  if (format == bf16) return Narrower{{8, e4m3.fraction_bits, 127, Specials::ieee}, "the precision of e4m3"};
  return std::nullopt;
}

}  // namespace ulplab
