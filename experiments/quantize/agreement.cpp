#include "experiments/quantize/agreement.hpp"

#include "lab/parallel.hpp"

namespace ulplab::quantize {
namespace {

// A library may multiply by a rounded reciprocal, of a scale that is itself a product or a reciprocal. That
// is up to four roundings of f32 in the place of our two, each of at most 2^-24, and the rest is for an
// approximate reciprocal.
constexpr double f32_slack = 0x1p-21;

// An exponent is below 2^7, so log2 in f32 has an ULP of at most 2^-17, and hides a quotient that near a
// power of two.
constexpr double log2_slack = 0x1p-17;

bool is_same(double a, double b) { return a == b || (is_nan(a) && is_nan(b)); }
bool is_power_of_two(double x) { return (bits_of(x) & f64.fraction_mask()) == 0; }

// Whether the code is the way's very own, and whether it is or comes of a near tie. Nothing if none is asked
// for.
std::optional<std::pair<bool, bool>> fit_of(const Submission& submission, const Layout& layout,
                                            const Quantizer& quantizer, const CodeWay& way, u64 index) {
  const u64 block = submission.block_of(index);
  const double scale = submission.scale(layout, block);
  const double code = submission.code(layout, index);
  if (!is_finite(submission.maxima[block]) || !is_finite(scale * quantizer.global)) return std::nullopt;
  if (scale * quantizer.global == 0) return std::pair(code == 0, is_finite(code));
  const double quotient = quantizer.quotient(submission.values[index], scale);
  const auto gives = [&](double y) { return is_same(code, way.code_for(quantizer.element, y)); };
  if (gives(quotient)) return std::pair(true, true);
  const bool is_exact =
      is_power_of_two(scale) && is_power_of_two(quantizer.global) && submission.values.format() != f64;
  return std::pair(false,
                   !is_exact && (gives(quotient * (1 - f32_slack)) || gives(quotient * (1 + f32_slack))));
}

}  // namespace

void Agreement::add(u64 index, bool same, bool close) {
  ++checked;
  near += static_cast<u64>(!same && close);
  if (!same && !close) merge({0, 0, 1, index});
}

void Agreement::merge(const Agreement& other) {
  *this = {checked + other.checked, near + other.near, wrong + other.wrong,
           std::min(first_wrong, other.first_wrong)};
}

double ScaleWay::scale_for(double largest) const {
  return Grid{through.value_or(f64)}(quantizer.scale_for(largest) * factor);
}

double CodeWay::code_for(Format element, double quotient) const {
  const double y = Grid{through.value_or(f64)}(quotient);
  if (y == 0 || !is_finite(y) || (flushes && magnitude(y) < element.min_normal()))
    return is_finite(y) ? 0 * y : round_to(element, y, {.saturate = saturates}).value;
  Rounding rounding = ties == Ties::away ? Rounding::nearest_away : Rounding::nearest_even;
  if (truncates) rounding = Rounding::toward_zero;
  return round_to(element, unrounded(y, ties == Ties::toward_zero ? -sign_of(y) : 0), {rounding, saturates})
      .value;
}

Agreement scale_agreement(const Submission& submission, const Layout& layout, const ScaleWay& way, u64 step) {
  const Quantizer& quantizer = way.quantizer;
  const bool is_exact = quantizer.family == Family::mx && quantizer.rule != ScaleRule::rceil;
  const bool is_continuous = quantizer.family == Family::fp8 && quantizer.rule == ScaleRule::amax;
  const double below = quantizer.rule == ScaleRule::rceil ? log2_slack : f32_slack;
  return parallel_merge((submission.maxima.size() + step - 1) / step, Agreement{},
                        [&](Agreement& own, size_t begin, size_t end) {
                          for (u64 block = begin * step; block < end * step; block += step) {
                            const double largest = submission.maxima[block];
                            const double scale = submission.scale(layout, block);
                            if (!is_finite(largest) || (largest == 0 && is_finite(scale))) continue;
                            const auto at = [&](double slack) {
                              return way.scale_for(larger(largest, quantizer.least) * (1 + slack));
                            };
                            const bool is_near = is_continuous
                                                     ? scale >= at(-f32_slack) && scale <= at(f32_slack)
                                                     : scale == at(-below) || scale == at(f32_slack);
                            own.add(block, is_same(scale, way.scale_for(largest)), !is_exact && is_near);
                          }
                        });
}

Agreement code_agreement(const Submission& submission, const Layout& layout, const Quantizer& quantizer,
                         const CodeWay& way, u64 step) {
  return parallel_merge((submission.values.size() + step - 1) / step, Agreement{},
                        [&](Agreement& own, size_t begin, size_t end) {
                          for (u64 index = begin * step; index < end * step; index += step) {
                            if (const auto fit = fit_of(submission, layout, quantizer, way, index))
                              own.add(index, fit->first, fit->second);
                          }
                        });
}

bool loses_none(const Submission& submission, const Layout& layout, const Quantizer& quantizer,
                const CodeWay& first, const CodeWay& second) {
  std::atomic<bool> none = true;
  parallel_chunks(submission.values.size(), [&](size_t begin, size_t end) {
    for (u64 index = begin; index < end && none.load(std::memory_order_relaxed); ++index) {
      const auto conforms = [&](const CodeWay& way) {
        return fit_of(submission, layout, quantizer, way, index).value_or(std::pair(true, true)).second;
      };
      if (!conforms(second) && conforms(first)) none = false;
    }
  });
  return none;
}

}  // namespace ulplab::quantize
