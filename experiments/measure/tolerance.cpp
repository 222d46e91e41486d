#include "experiments/measure/tolerance.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "lab/failure.hpp"
#include "lab/number_text.hpp"

namespace ulplab {
namespace {

using Points = std::vector<Envelope::Point>;

// 0, and ten numbers in each power of ten, in order.
const std::vector<double>& round_numbers() {
  static const std::vector<double> numbers = [] {
    std::vector<double> all{0};
    for (int power = -324; power < 307; ++power) {
      for (const int digits : {10, 12, 15, 20, 25, 30, 40, 50, 60, 80})
        all.push_back(to_digits(static_cast<double>(digits * std::pow(10.0L, power)), 2));
    }
    all.push_back(infinity());
    return all;
  }();
  return numbers;
}

// `doubt` is that of the reference, in half ULPs.
bool catches(const Tolerance& tolerance, const Points& bug, Format format, double doubt = 0) {
  return std::ranges::any_of(bug, [&](const auto& point) {
    return !tolerance.admits(point.size, point.error - (doubt * ulp(format, point.size) / 2));
  });
}

// The tightest round pair that admits these errors anywhere in their bins, if there is one: that with the
// least mean of log(atol + rtol |truth|), where an atol must gain a factor of 2, since it will not scale with
// other data.
std::optional<Tolerance> admitting(const Points& needs, Format format) {
  const std::vector<double>& numbers = round_numbers();
  std::optional<Tolerance> best;
  double least = infinity();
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
    if (is_finite(atol) && looseness < least) {
      least = looseness;
      best = {*rtol, atol};
    }
    if (atol == 0) break;
  }
  return best;
}

Json pair_json(std::optional<Tolerance> pair) {
  return pair ? Json{{"rtol", pair->rtol}, {"atol", pair->atol}} : Json();
}

template <class Test>
Json names_where(const std::vector<NamedEnvelope>& results, const Test& test) {
  Json names = Json::array();
  for (const auto& [name, errors] : results) {
    if (test(errors)) names.push_back(name);
  }
  return names;
}

// How a test's own reference differs from the truth.
struct Comparison {
  const char* name;
  std::optional<Format> computed_in;  // Unless it is as good as the truth.
  bool rounded;                       // To the output's format, in which the test then computes.

  // Two results with independent noise differ by sqrt(2) times that of one. The test's own two roundings may
  // each take a unit roundoff from its limit.
  [[nodiscard]] Points needs(Points points, Format format) const {
    for (Envelope::Point& point : points) {
      const double half = ulp(format, point.size) / 2;
      if (computed_in)
        point.error += ((std::numbers::sqrt2 - 1) * larger(0.0, point.error - half)) +
                       (ulp(*computed_in, point.size) / 2);
      if (rounded && computed_in != format) point.error += half;
      if (rounded) point.error *= 1 + (2 * smaller(format.unit_roundoff(), bf16.unit_roundoff()));
    }
    return points;
  }
};

std::vector<Comparison> comparisons_for(Format format) {
  if (format == f64) return {{"f64", f64, true}};
  if (format == f32) return {{"f64", {}, false}, {"f32", f32, true}, {"rounded", {}, true}};
  return {{"f64", {}, false}, {"f32", f32, false}, {"rounded", f32, true}};
}

// The least s for which the truth times 1 + s fails somewhere, though it and the reference are rounded. A
// `noisy` reference may also be off by the points' errors.
double least_scale_caught(const Tolerance& tolerance, const Points& sizes, Format format, double roundings,
                          bool noisy = false) {
  double least = infinity();
  for (const Envelope::Point& point : sizes) {
    const double doubt = (roundings * ulp(format, point.size) / 2) + (noisy ? point.error : 0);
    if (point.size > 0) least = smaller(least, tolerance.rtol + ((tolerance.atol + doubt) / point.size));
  }
  return least;
}

// A pair is of use if it catches an error of scale of a quarter, and zeros fail it in most elements that are
// not 0.
Json advice_json(std::optional<Tolerance> pair, const Points& sizes, const Points& output, Format format,
                 bool rounded, const Points& noise = {}) {
  if (!pair) return {{"useful", false}};
  const double scale =
      least_scale_caught(*pair, noise.empty() ? sizes : noise, format, rounded ? 2 : 1, !noise.empty());
  double blind = 0;
  double all = 0;
  for (const Envelope::Point& point : sizes) {
    const double count = point.size >= format.min_normal() ? static_cast<double>(point.count) : 0;
    all += count;
    blind += pair->admits(point.size, point.size) ? count : 0;
  }
  Json json = pair_json(pair);
  json.update({{"useful", all == 0 || (scale <= 0.25 && 2 * blind <= all)},
               // Rounded up, since the last digits of a limit differ between devices.
               {"catches_scale", figure(to_digits(scale * (1 + 5e-4), 4))},
               {"blind", all > 0 ? blind / all : 0},
               {"rejects_output", catches(*pair, output, format, rounded ? 1 : 0)}});
  return json;
}

}  // namespace

Json ToleranceStudy::json(const Envelope& output) const {
  Envelope reached;
  for (const auto& result : honest) reached.merge(result.errors);
  Envelope needs = allowed;
  needs.merge(reached);
  const Points sizes = honest.at(0).errors.points();
  Json result{{"rtol", nullptr},
              {"atol", nullptr},
              {"margin", nullptr},
              {"needed", pair_json(admitting(output.points(), format))},
              {"outside", given ? Json(output.outside()) : Json()},
              {"planted", names_where(planted, [](const Envelope&) { return true; })},
              {"audit", nullptr}};
  // One pair must serve whichever reference the user has.
  Envelope widest;
  for (const Comparison& comparison : comparisons_for(format)) {
    const Points own = comparison.needs(needs.points(), format);
    for (const Envelope::Point& point : own) widest.add(point.size, point.error, point.count);
    result["against"][comparison.name] =
        advice_json(admitting(own, format), sizes, output.points(), format, comparison.rounded,
                    comparison.computed_in == format ? needs.points() : Points());
  }
  const std::optional<Tolerance> pair = admitting(widest.points(), format);
  result["honest"] = pair_json(pair);
  result["unseparated"] = names_where(
      planted, [&](const Envelope& bug) { return !pair || !catches(*pair, bug.points(), format); });
  result["separable"] = result["unseparated"].empty() && advice_json(pair, sizes, {}, format, true)["useful"];
  if (result["separable"]) {
    double margin = honest_margin;
    for (const Envelope::Point& point : comparisons_for(format).back().needs(reached.points(), format))
      margin = smaller(margin, (pair.value().atol + (pair.value().rtol * point.size)) / point.error);
    result.update(pair_json(pair));
    result["margin"] = std::floor(100 * margin) / 100;
  }
  if (!given) return result;
  const Json rejected = names_where(honest, [](const Envelope& errors) { return errors.outside() > 0; });
  const Json accepted = names_where(planted, [](const Envelope& errors) { return errors.outside() == 0; });
  const std::array audits{"sound", "too_tight", "too_loose", "both"};
  result.update({{"audit", audits.at((rejected.empty() ? 0 : 1) + (accepted.empty() ? 0 : 2))},
                 {"rejects", rejected},
                 {"accepts", accepted},
                 {"catches_scale", figure(least_scale_caught(*given, sizes, format, 0))}});
  return result;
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
