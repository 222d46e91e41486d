// Finds the layout, the rule and the rounding that give the user's bits, each the plainest that does.
#include "experiments/quantize/own_quantiser.hpp"

#include "experiments/quantize/agreement.hpp"
#include "lab/number_text.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::quantize {
namespace {

// With the least magnitudes that libraries give a block of FP8: DeepSeek's, none, torchao's, SGLang's and
// vLLM's.
std::vector<ScaleWay> ways_of(const Scheme& scheme, ScaleRule rule, const Layout& layout) {
  std::vector<ScaleWay> ways{{{scheme.family, scheme.element, rule, scheme.least, layout.global}}};
  if (scheme.family != Family::fp8) return ways;
  for (const double least : {deepseek_least, 0.0, 1e-12, 1e-10, 0x1p-9})
    ways.emplace_back(ways[0]).quantizer.least = least;
  return ways;
}

struct ScaleFit {
  ScaleWay way;
  Agreement agreement;
};

// For each rule, its best way.
std::vector<ScaleFit> fits_of(const Submission& submission, const Layout& layout, u64 step = 1) {
  std::vector<ScaleFit> fits;
  for (const ScaleRule rule : submission.scheme.rules()) {
    std::vector<ScaleFit> own;
    for (const ScaleWay& way : ways_of(submission.scheme, rule, layout))
      own.push_back({way, scale_agreement(submission, layout, way, step)});
    fits.push_back(std::ranges::min(own, {}, [](const ScaleFit& fit) { return fit.agreement.wrong; }));
  }
  return fits;
}

ScaleFit best_of(const std::vector<ScaleFit>& fits) {
  return std::ranges::min(fits, {}, [](const ScaleFit& fit) { return fit.agreement.wrong; });
}

// Another must leave half as much wrong as the plainest, since among garbage one is the best by chance.
Layout layout_of(const Submission& submission) {
  const auto misfit = [&](const Layout& layout) {
    const ScaleFit fit = best_of(fits_of(submission, layout, (submission.maxima.size() >> 12) | 1));
    return std::pair(fit.agreement.wrong_share(), code_agreement(submission, layout, fit.way.quantizer, {},
                                                                 (submission.values.size() >> 16) | 1)
                                                      .wrong_share());
  };
  const std::vector<Layout> layouts = submission.layouts();
  Layout best = layouts[0];
  auto least = misfit(best);
  for (const Layout& layout : std::span(layouts).subspan(1)) {
    const auto own = misfit(layout);
    const bool gains = own.first < least.first / 2 || own.second < least.second * 0.6;
    // Any codes follow from scales that are absurd enough.
    if (!gains || (layout.reciprocal && own.first > 0.5) ||
        own.first + own.second >= least.first + least.second)
      continue;
    best = layout;
    least = own;
  }
  return best;
}

class Examination {
 public:
  explicit Examination(const Submission& submission)
      : submission_(&submission),
        layout_(layout_of(submission)),
        fits_(fits_of(submission, layout_)),
        scales_(best_of(fits_)),
        departures(submission.departures(layout_)) {}

  void examine_scales(const std::vector<Totals>& asked) {
    for (const ScaleFit& fit : fits_) {
      if (fit.agreement.wrong == 0) rules.emplace_back(rule_name(fit.way.quantizer.rule));
    }
    const auto is_asked = [&](const ScaleFit& fit) {
      return std::ranges::count(asked, fit.way.quantizer.rule, &Totals::rule) > 0;
    };
    std::optional<u64> fewest;
    for (const ScaleFit& fit : fits_) {
      if (fit.agreement.wrong > 0 || !is_asked(fit)) continue;
      // NVFP4's rules differ in their quotients too.
      const u64 near =
          fit.agreement.near + (submission_->scheme.family == Family::nvfp4
                                    ? code_agreement(*submission_, layout_, fit.way.quantizer, way_).near
                                    : 0);
      if (fewest && near >= *fewest) continue;
      scales_ = fit;
      fewest = near;
    }
    if (fewest) {
      if (scales_.way.quantizer.rule == ScaleRule::torchao) rules = {"torchao"};
    } else if (!rules.empty()) {
      departures.push_back({nullptr, fmt::format("its scales follow the rule {}, and not {}", rules[0],
                                                 rule_name(asked[0].rule))});
    } else if (!name_scales()) {
      departures.push_back({nullptr, wrong_scales_text()});
    }
  }

  // A change counts if it mends some codes and spoils none.
  void examine_codes() {
    const Quantizer& quantizer = scales_.way.quantizer;
    codes_ = code_agreement(*submission_, layout_, quantizer, way_);
    const auto attempt = [&](const char* kind, const std::string& text,
                             const std::function<void(CodeWay&)>& change) {
      CodeWay other = way_;
      change(other);
      if (codes_.wrong == 0 || !loses_none(*submission_, layout_, quantizer, way_, other)) return false;
      const Agreement after = code_agreement(*submission_, layout_, quantizer, other);
      if (after.wrong == codes_.wrong) return false;
      departures.push_back(
          {kind, fmt::format("{}, which changes {}", text, counted(codes_.wrong - after.wrong, "code"))});
      way_ = other;
      codes_ = after;
      return true;
    };
    using Ties = CodeWay::Ties;
    attempt("saturation",
            fmt::format("it does not saturate, so what is clipped becomes {}",
                        quantizer.element.has_infinity() ? "infinite" : "NaN"),
            [](CodeWay& way) { way.saturates = false; });
    // A truncation takes its ties toward zero too.
    if (!attempt("truncation", "it truncates toward zero, and does not round to nearest",
                 [](CodeWay& way) { way.truncates = true; })) {
      attempt("ties", "it rounds ties away from zero, and not to even",
              [](CodeWay& way) { way.ties = Ties::away; });
      attempt("ties", "it rounds ties toward zero, and not to even",
              [](CodeWay& way) { way.ties = Ties::toward_zero; });
    }
    for (const Format format : {bf16, f16})
      attempt("rounding", fmt::format("it rounds each quotient to {} first", name_of(format)),
              [&](CodeWay& way) { way.through = format; });
    attempt("subnormals", "it flushes subnormal codes to zero", [](CodeWay& way) { way.flushes = true; });
    if (codes_.wrong > 0) departures.push_back({nullptr, wrong_codes_text()});
  }

  // A global scale, or a least magnitude, is the user's to choose, but not one that loses the values.
  // Rounding alone errs by about half the unit roundoff.
  void examine_range(const Losses& own) {
    const auto error = [](const Losses& of) { return of.errors == 0 ? 0 : std::sqrt(of.errors / of.values); };
    const bool is_unexplained =
        std::ranges::any_of(departures, [](const Departure& departure) { return departure.kind == nullptr; });
    if (is_unexplained || is_blind() || submission_->scheme.family == Family::mx) return;
    const Losses usual = submission_->usual_losses(scales_.way.quantizer.rule);
    // The error is that of the largest values, and may not show that the rest are gone.
    const bool flushes = own.flushed > (2 * usual.flushed) + (submission_->values.size() / 8);
    if (!flushes && !(error(own) > 2 * larger(error(usual), submission_->scheme.element.unit_roundoff() / 2)))
      return;
    const Quantizer& quantizer = scales_.way.quantizer;
    departures.push_back(
        {"range", fmt::format("its {} loses the values: {}",
                              quantizer.family == Family::nvfp4
                                  ? fmt::format("global scale, {:.6g},", quantizer.global)
                                  : fmt::format("least magnitude, {:.3g},", quantizer.least),
                              flushes ? fmt::format("{} become 0, where {} would in the scheme",
                                                    grouped(own.flushed), grouped(usual.flushed))
                                      : fmt::format("their error is {:.3g}, where the scheme's is {:.3g}",
                                                    error(own), error(usual)))});
  }

  // Of the values that its codes and scales stand for.
  [[nodiscard]] Losses losses(u64& wrong_zero_signs) const {
    const Quantizer& quantizer = scales_.way.quantizer;
    Losses losses;
    for (u64 index = 0; index < submission_->values.size(); ++index) {
      const double x = submission_->values[index];
      const double scale = submission_->scale(layout_, submission_->block_of(index));
      const double code = submission_->code(layout_, index);
      losses.add_quotient(quantizer.quotient(x, scale), quantizer.element);
      losses.add(index, x, quantizer.value_of(code, scale), 1 / submission_->census.unit());
      wrong_zero_signs +=
          static_cast<u64>(code == 0 && is_finite(x * scale) && is_negative(code) != is_negative(x));
    }
    return losses;
  }

  [[nodiscard]] Json json() const {
    const auto counts = [](const Agreement& of) {
      return Json{{"checked", of.checked}, {"near_ties", of.near}, {"wrong", of.wrong}};
    };
    Json json{{"rules", rules}, {"scales", counts(scales_.agreement)}, {"codes", counts(codes_)}};
    if (submission_->scheme.family == Family::nvfp4)
      json.update({{"global_scale", figure(layout_.global)},
                   {"usual_global_scale", figure(global_scale(submission_->census.largest))}});
    return json;
  }

  [[nodiscard]] bool is_blind() const { return codes_.checked == 0; }
  [[nodiscard]] bool has_near_ties() const { return codes_.near + scales_.agreement.near > 0; }

 private:
  // A rule's own scales, but rounded or all off by one factor.
  bool name_scales() {
    const std::vector<double>& maxima = submission_->maxima;
    const auto typical = static_cast<u64>(
        std::ranges::max_element(maxima, {}, [](double x) { return is_finite(x) ? x : 0; }) - maxima.begin());
    for (const ScaleFit& fit : fits_) {
      const std::string_view rule = rule_name(fit.way.quantizer.rule);
      const auto attempt = [&](const ScaleWay& way, const char* kind, const std::string& text) {
        const Agreement agreement = scale_agreement(*submission_, layout_, way);
        if (agreement.wrong > 0) return false;
        scales_ = {way, agreement};
        departures.push_back({kind, text});
        return true;
      };
      for (const Format format : {bf16, f16}) {
        if (attempt({fit.way.quantizer, format}, "rounding",
                    fmt::format("its scales are those of the rule {}, rounded to {}", rule, name_of(format))))
          return true;
      }
      const double factor = submission_->scale(layout_, typical) / fit.way.scale_for(maxima[typical]);
      if (is_finite(factor) &&
          attempt({fit.way.quantizer, {}, factor}, nullptr,
                  fmt::format("its scales are {:.6g} times those of the rule {}", factor, rule)))
        return true;
    }
    return false;
  }

  [[nodiscard]] std::string wrong_scales_text() const {
    const u64 block = scales_.agreement.first_wrong;
    const u64 across = submission_->blocks.across();
    return fmt::format(
        "its scales follow no rule. The nearest is {}, from which {} of {} differ; [{}, {}] is {:.9g}, and "
        "should be {:.9g} for a largest magnitude of {:.9g}",
        rule_name(scales_.way.quantizer.rule), grouped(scales_.agreement.wrong),
        grouped(submission_->maxima.size()), block / across, block % across,
        submission_->scale(layout_, block), scales_.way.scale_for(submission_->maxima[block]),
        submission_->maxima[block]);
  }

  [[nodiscard]] std::string wrong_codes_text() const {
    const u64 index = codes_.first_wrong;
    const Quantizer& quantizer = scales_.way.quantizer;
    const double quotient = quantizer.quotient(submission_->values[index],
                                               submission_->scale(layout_, submission_->block_of(index)));
    const u64 columns = submission_->blocks.columns;
    return fmt::format(
        "{} of {} do not follow from its own scales; in row {}, column {}, {:.9g} over its scale is {:.9g}, "
        "which gives {:g} and not {:g}",
        grouped(codes_.wrong), counted(codes_.checked, "code"), index / columns, index % columns,
        submission_->values[index], quotient, way_.code_for(quantizer.element, quotient),
        submission_->code(layout_, index));
  }

  const Submission* submission_;
  Layout layout_;
  std::vector<ScaleFit> fits_;
  ScaleFit scales_;
  CodeWay way_;
  Agreement codes_;

 public:
  std::vector<Departure> departures;
  std::vector<std::string> rules;  // That its scales follow.
};

}  // namespace

const std::vector<std::string>& departure_kinds() {
  static const std::vector<std::string> kinds{"nibbles",    "transposed", "swizzled", "reciprocal", "ties",
                                              "saturation", "truncation", "rounding", "subnormals", "range"};
  return kinds;
}

Row own_quantiser_row(Row row, const Tensor& tensor, const std::vector<Totals>& ways, const Options& options,
                      const Settings& settings) {
  const Stopwatch watch;
  // FP8's schemes serve any format of 8 bits, such as the gradients' e5m2.
  Scheme scheme = ways[0].scheme;
  if (const Format own = options.codes.value().tensor.format;
      scheme.family == Family::fp8 && own.bits() == 8 && own.has_sign())
    scheme.element = own;
  const Submission submission(tensor, scheme, options);
  Examination examination(submission);
  examination.examine_scales(ways);
  examination.examine_codes();
  const Losses losses = examination.losses(row.wrong_zero_signs);
  examination.examine_range(losses);
  Totals totals(scheme, ways[0].rule);
  totals.add(row.params["input"], tensor.shape, submission.census, submission.counts, losses);
  totals.seconds = watch.seconds();
  totals.write(row, settings, false);
  row.params["hash"] = hash_text(submission.census.hash);
  row.details.update(examination.json());
  row.details["identical"] =
      examination.departures.empty() && !examination.has_near_ties() && row.wrong_zero_signs == 0;
  row.details["departures"] = Json::array();
  u64 unmeant = 0;
  for (const auto& [kind, text] : examination.departures) {
    const bool allowed = kind != nullptr && std::ranges::count(options.allowed, kind) > 0;
    row.details["departures"].push_back(
        {{"kind", kind != nullptr ? Json(kind) : Json()}, {"text", text}, {"allowed", allowed}});
    unmeant += static_cast<u64>(!allowed);
  }
  row.bounds.push_back(none_of(unmeant, fmt::format("it does not depart from {}", submission.scheme.name)));
  row.bounds.back().settle(false, examination.is_blind());
  return row;
}

}  // namespace ulplab::quantize
