// Each probe is a dot product whose terms cancel, so that the result is only what the unit kept of a small
// term.
#include "experiments/matmul/probe.hpp"

#include "experiments/ieee/check.hpp"
#include "experiments/input.hpp"
#include "experiments/matmul/edges.hpp"
#include "lab/number_text.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::matmul {
namespace {

constexpr size_t probe_length = 64;

struct Term {
  double a = 0;
  double b = 0;
};

struct Dot {
  double c;
  std::vector<Term> terms;  // Zeros follow.
};

class Prober {
 public:
  Prober(const BlackBox& box, Format input)
      : box_(&box),
        input_(input),
        top_(2 * std::min(input.emax(), 15)),
        range_(std::min(top_ - (2 * input.emin()), 45)),
        big_(power_of_two(top_)) {}

  Probed run() {
    Unit unit{input_, block(), 45, 23};
    const std::optional<int> kept = alignment_bits();
    unit.alignment_bits = kept.value_or(45);
    unit.result_bits = result_bits(unit);
    const auto cut = kept ? alignment_rounding(*kept) : std::nullopt;
    const auto rounding = result_rounding(unit);
    unit.alignment = cut.value_or(Rounding::toward_zero);
    unit.result = rounding.value_or(Rounding::toward_zero);
    const double far = power_of_two(std::min(input_.emax(), 60));
    unit.flushes_inputs = one({0, {{input_.min_normal() / 2, far}}}) == 0;
    unit.flushes_results = one({f32.min_normal() / 2, {}}) == 0;
    // 1.5 times 1.5 has an exponent above the sum of its factors', and a subnormal one below emin.
    const bool exponents_show = kept && unit.block > 1;
    unit.normalised = exponents_show && !keeps_last_bit({1.5, 1.5}, 1, *kept);
    const Term subnormal{input_.min_normal() / 2, far};
    unit.subnormal_at_emin =
        !exponents_show || unit.flushes_inputs || !keeps_last_bit(subnormal, subnormal.a * far, *kept);
    const std::optional<int> floor = least_exponent(unit);
    unit.least_exponent = floor.value_or(Unit{}.least_exponent);
    const Json specials = special_cases();
    unit.saturates = specials.contains("overflow") && specials["overflow"] != "inf";
    const auto named = [](std::optional<Rounding> found) {
      return found ? Json(ieee::name_of(*found)) : Json();
    };
    return {unit,
            {{"block", unit.block},
             {"alignment_bits", kept ? Json(*kept) : Json()},
             {"alignment_rounding", named(cut)},
             {"result_bits", unit.result_bits},
             {"result_rounding", named(rounding)},
             {"products_normalised", exponents_show ? Json(unit.normalised) : Json()},
             {"subnormal_inputs", !unit.flushes_inputs},
             {"subnormal_results", !unit.flushes_results},
             {"subnormal_at_emin",
              exponents_show && !unit.flushes_inputs ? Json(unit.subnormal_at_emin) : Json()},
             {"least_exponent", floor ? Json(*floor) : Json()},
             {"specials", specials}}};
  }

 private:
  // The dot products are the diagonal of one product.
  [[nodiscard]] std::vector<double> all(const std::vector<Dot>& dots) const {
    const size_t count = dots.size();
    const Operands operands{{count, probe_length}, {count, probe_length}, Matrix(count, count)};
    for (size_t i = 0; i < count; ++i) {
      std::ranges::fill(operands.c.value().row(i), dots[i].c);
      for (size_t k = 0; k < probe_length; ++k) {
        const Term term = k < dots[i].terms.size() ? dots[i].terms[k] : Term{};
        operands.a.row(i)[k] = term.a;
        operands.b.row(i)[k] = term.b;
      }
    }
    const Array results = (*box_)(operands);
    std::vector<double> diagonal(count);
    for (size_t i = 0; i < count; ++i) diagonal[i] = results[i * (count + 1)];
    return diagonal;
  }

  [[nodiscard]] double one(const Dot& dot) const { return all({dot})[0]; }

  // factor * big / 2^depth, from normal factors.
  [[nodiscard]] Term below(int depth, double factor = 1) const {
    const int exponent = top_ - depth;
    return {factor * power_of_two(exponent >> 1), power_of_two(exponent - (exponent >> 1))};
  }

  // The first i from 1 to `last` at which the result of dot(i) has the property.
  [[nodiscard]] std::optional<int> first(int last, const std::function<Dot(int)>& dot,
                                         const std::function<bool(int, double)>& shows) const {
    std::vector<Dot> dots;
    for (int i = 1; i <= last; ++i) dots.push_back(dot(i));
    for (int i = 1; const double result : all(dots)) {
      if (shows(i++, result)) return i - 1;
    }
    return std::nullopt;
  }

  // A tiny term is lost beside a large one that cancels, unless it comes in a later block.
  [[nodiscard]] int block() const {
    const auto tiny_at = [&](int place) {
      Dot dot{-big_, std::vector<Term>(place + 1)};
      dot.terms.front() = below(0);
      dot.terms.back() = below(range_);
      return dot;
    };
    return first(probe_length - 1, tiny_at, [](int /*place*/, double result) { return result != 0; })
        .value_or(probe_length);
  }

  [[nodiscard]] std::optional<int> alignment_bits() const {
    const auto lost = first(
        range_, [&](int depth) { return Dot{-big_, {below(0), below(depth)}}; },
        [&](int depth, double result) { return result != big_ * power_of_two(-depth); });
    return lost ? std::optional(*lost - 1) : std::nullopt;
  }

  // Of a term that is one and a half units of the last bit kept.
  [[nodiscard]] std::optional<Rounding> alignment_rounding(int kept) const {
    std::vector<double> units =
        all({{-big_, {below(0), below(kept, 1.5)}}, {-big_, {below(0), below(kept, -1.5)}}});
    for (double& result : units) result /= big_ * power_of_two(-kept);
    if (units == std::vector<double>{1, -1}) return Rounding::toward_zero;
    if (units == std::vector<double>{1, -2}) return Rounding::down;
    return units == std::vector<double>{2, -2} ? std::optional(Rounding::nearest_even) : std::nullopt;
  }

  // 2 big + small. The carry makes the sum longer than any of its aligned terms.
  [[nodiscard]] Dot with_carry(const Unit& unit, double sign, double more, int depth) const {
    if (unit.block == 1) return {sign * ((2 * big_) + more), {below(depth, sign)}};
    return {sign * (big_ + more), {below(0, sign), below(depth, sign)}};
  }

  [[nodiscard]] int result_bits(const Unit& unit) const {
    return first(
               23, [&](int depth) { return with_carry(unit, 1, 0, depth); },
               [&](int depth, double result) { return result != big_ * (2 + power_of_two(-depth)); })
        .value_or(23);
  }

  // Ties of both signs, above an even result and above an odd one, tell the five roundings apart.
  [[nodiscard]] std::optional<Rounding> result_rounding(const Unit& unit) const {
    const double step = big_ * power_of_two(1 - unit.result_bits);
    std::string raised;
    for (const auto& [sign, odd] : {std::pair(1.0, 0.0), {1, step}, {-1, 0}, {-1, step}})
      raised += magnitude(one(with_carry(unit, sign, odd, unit.result_bits))) > (2 * big_) + odd ? '1' : '0';
    const std::array<std::string, 5> patterns{"0101", "1111", "0000", "1100",
                                              "0011"};  // In the order of Rounding.
    const auto* const found = std::ranges::find(patterns, raised);
    return found == patterns.end() ? std::nullopt
                                   : std::optional(static_cast<Rounding>(found - patterns.begin()));
  }

  // Whether the last bit that alignment to `power` keeps survives beside this product and its negative.
  [[nodiscard]] bool keeps_last_bit(Term term, double power, int kept) const {
    const double bit = power * power_of_two(-kept);
    return one({bit, {term, {-term.a, term.b}}}) == bit;
  }

  // The least result, less a little, is cut to 0 unless alignment lost the little first. That can be seen
  // only if both steps cut toward zero, and products reach so low.
  [[nodiscard]] std::optional<int> least_exponent(const Unit& unit) const {
    if (input_.emin() != f32.emin() || unit.flushes_results || unit.alignment != Rounding::toward_zero ||
        unit.result != Rounding::toward_zero)
      return std::nullopt;
    const int last = top_ - f32.emin() + unit.result_bits;
    const auto lost = first(
        unit.alignment_bits, [&](int depth) { return Dot{0, {below(last), below(last + depth, -1)}}; },
        [](int /*depth*/, double result) { return result != 0; });
    return lost ? std::optional(top_ - last - *lost + 1 + unit.alignment_bits) : std::nullopt;
  }

  [[nodiscard]] Json special_cases() const {
    Json cases;
    const auto add = [&](const char* name, const Dot& dot) { cases[name] = hex_text(one(dot)); };
    add("nan", {1, {{quiet_nan(), 1}}});
    add("infinite_accumulator", {-infinity(), {{1, 1}}});
    if (input_.has_infinity()) {
      add("infinity", {1, {{infinity(), 1}}});
      add("infinity_times_zero", {1, {{infinity(), 0}}});
      add("infinity_minus_infinity", {1, {{infinity(), 1}, {infinity(), -1}}});
    }
    add("negative_zeros", {-0.0, std::vector<Term>(probe_length, {-0.0, 1})});
    add("cancellation", {-1, {{1, 1}}});
    if (input_.emax() == f32.emax()) {
      add("overflow", {0x1p127, {{0x1p127, 1}}});
      add("products_past_overflow_cancel", {0, {{0x1p100, 0x1p100}, {0x1p100, -0x1p100}}});
    }
    return cases;
  }

  const BlackBox* box_;
  Format input_;
  int top_;    // The exponent of the large terms.
  int range_;  // How far below it a product of normal factors can lie.
  double big_;
};

u64 differences(const Array& a, const Array& b) {
  u64 count = 0;
  for (size_t i = 0; i < a.size(); ++i)
    count += static_cast<u64>(bits_of(a[i]) != bits_of(b[i]) && !(is_nan(a[i]) && is_nan(b[i])));
  return count;
}

// The models that give these results. A few cases turn most away.
Json models_of(const BlackBox& box, const Operands& edges, const Array& results, Format input, u64 seed) {
  const Operands few = edge_cases(input, 64, seed);
  const Array first = box(few);
  std::vector<Unit> fitting;
  Json names = Json::array();
  for (const Mode& model : modes) {
    if (model.method != Method::model || model.input != input || model.result != f32) continue;
    const Unit unit = model.unit();
    if (std::ranges::count(fitting, unit) == 0 &&
        (differences(first, simulate(unit, few)) > 0 || differences(results, simulate(unit, edges)) > 0))
      continue;
    fitting.push_back(unit);
    names.push_back({{"mode", model.name}, {"gpu", model.card.name}});
  }
  return names;
}

}  // namespace

Probed probe(const BlackBox& box, Format input) { return Prober(box, input).run(); }

Row probe_row(const Mode& mode, const Settings& settings) {
  const std::optional<Gpu>& gpu = settings.device.gpu;
  Row row{.subject = std::string(mode.name), .params = {{"probe", true}}};
  row.skipped = multiply(mode, edge_cases(mode.input, 1, 0), settings.device).skipped;
  if (row.skipped) return row;
  const Stopwatch watch;
  const BlackBox box = [&](const Operands& operands) {
    return multiply(mode, operands, settings.device).values;
  };
  const auto [unit, findings] = probe(box, mode.input);
  const Operands edges = edge_cases(mode.input, edge_side(gpu.has_value()), settings.seed);
  const Array results = box(edges);
  const bool fits = stage % unit.block == 0;
  const u64 unexplained = fits ? differences(results, simulate(unit, edges)) : results.size();
  row.count = results.size();
  row.details = findings;
  row.details.update({{"unexplained", unexplained},
                      {"models", models_of(box, edges, results, mode.input, settings.seed)},
                      {"result_hash", hash_text(results.result_hash())}});
  if (gpu && gpu->architecture == 90 && is_modelled(mode) && mode.usual) {
    const Unit model = mode.unit();
    row.bounds.push_back(none_of(unit == model ? unexplained : differences(results, simulate(model, edges)),
                                 "the bits of the H100's model"));
  }
  row.seconds = watch.seconds();
  return row;
}

}  // namespace ulplab::matmul
