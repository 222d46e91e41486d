#include "experiments/ieee/explain.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "experiments/measure/measure.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"
#include "reference/number.hpp"

namespace ulplab::ieee {
namespace {

constexpr size_t longest_value = 2000;

std::vector<Format> chosen_formats(const Settings& settings) {
  if (settings.format) return {*settings.format};
  std::vector<Format> all;
  std::ranges::transform(all_formats, std::back_inserter(all), &NamedFormat::format);
  return all;
}

Record host_record(Settings settings) {
  settings.device = {};
  return new_record("ieee", settings, Json::object(), all_formats);
}

u64 nan_count(Format format) {
  if (format.specials == Specials::unsigned_zero) return 1;
  return (format.has_sign() ? 2 : 1) *
         (format.sign_mask() - 1 - format.max_code() - (format.has_infinity() ? 1 : 0));
}

// Every digit: a double has at most 767 that matter.
std::string full_decimal(double value) {
  if (!is_finite(value)) return hex_text(value);
  std::string text = fmt::format("{:.770e}", value);
  const size_t mark = text.find('e');
  const size_t end = std::max(text.find_last_not_of('0', mark - 1), text.find('.') + 1) + 1;
  return text.erase(end, mark - end);
}

// The next value toward `direction`, which is null if there is none.
Json neighbour(Format format, double value, int direction) {
  if (is_nan(value) || value == direction * infinity()) return {};
  if (!is_finite(value)) return hex_text(-direction * format.max_finite());
  const double next =
      round_to(format, unrounded(value, direction), {direction > 0 ? Rounding::up : Rounding::down}).value;
  return next == value || is_nan(next) ? Json() : Json(hex_text(next));
}

const char* class_of(Format format, double value) {
  if (!is_finite(value)) return is_nan(value) ? "nan" : "infinite";
  if (value == 0) return "zero";
  return magnitude(value) < format.min_normal() ? "subnormal" : "normal";
}

Json fields_of(Format format, u64 code) {
  const double value = decode(format, code);
  const u64 field = (code & (format.sign_mask() - 1)) >> format.fraction_bits;
  const auto binary = [](u64 bits, int width) {
    return width == 0 ? "" : fmt::format("{:0{}b}", bits, width);
  };
  return {{"bits", fmt::format("0x{:0{}x}", code, (format.bits() + 3) / 4)},
          {"sign", binary((code & format.sign_mask()) != 0 ? 1 : 0, format.has_sign() ? 1 : 0)},
          {"exponent_field", binary(field, format.exponent_bits)},
          {"fraction_field", binary(code & format.fraction_mask(), format.fraction_bits)},
          {"class", class_of(format, value)},
          {"biased_exponent", field},
          {"exponent",
           is_finite(value) ? Json(std::max(static_cast<int>(field) - format.bias, format.emin())) : Json()},
          {"stored", full_decimal(value)},
          {"ulp", is_finite(value) ? Json(hex_text(ulp(format, value))) : Json()},
          {"below", neighbour(format, value, -1)},
          {"above", neighbour(format, value, 1)}};
}

Row row_of(const std::string& text, double stored, u64 code, Format format, Rule rule,
           const Settings& settings) {
  const reference::Decision truth = reference::decide_text(text, stored, format, rule);
  Measured measured{.count = 1, .worst = witness_of(truth, stored), .farthest = witness_of(truth, stored)};
  measured.tallied.count(truth.outcome, 0, stored);
  Row row{.subject = "show", .format = format};
  measured.write(row);
  row.details = fields_of(format, code);
  row.details["signed_ulp"] = truth.outcome.measured ? figure(truth.outcome.signed_ulp) : Json();
  row.details["error"] = or_null(reference::error_text(text, stored));
  row.bounds = measured.bounds(settings, row);
  return row;
}

}  // namespace

Record describe_formats(const Settings& settings) {
  const ContextGuard guard(settings);
  Record record = host_record(settings);
  for (const Format format : chosen_formats(settings)) {
    record.rows.push_back(
        {.subject = "format",
         .format = format,
         .details = {{"bits", format.bits()},
                     {"exponent_bits", format.exponent_bits},
                     {"fraction_bits", format.fraction_bits},
                     {"bias", format.bias},
                     {"precision", format.precision()},
                     {"emin", format.emin()},
                     {"emax", format.emax()},
                     {"max", hex_text(format.max_finite())},
                     {"min_normal", hex_text(format.min_normal())},
                     {"min_subnormal", format.has_sign() ? Json(hex_text(format.min_subnormal())) : Json()},
                     {"infinity", format.has_infinity()},
                     {"nans", nan_count(format)},
                     {"negative_zero", format.has_negative_zero()}}});
  }
  return record;
}

Record show_value(const std::string& text, bool saturate, const Settings& settings) {
  const ContextGuard guard(settings);
  if (text.size() > longest_value) throw InputError("a value may have at most {} characters", longest_value);
  if (!is_number(text))
    throw InputError(
        "{} is not a value; give a decimal (0.1, -2e-3), a hex float (0x1.8p-3), inf or nan, or a bit "
        "pattern with `bits`",
        in_quotes(text));
  Record record = host_record(settings);
  const auto rounded = [&](Format format, bool clamp) {
    return parse_number(text, format, {.saturate = clamp}).value_or(ParsedNumber{}).value;
  };
  for (const Format format : chosen_formats(settings)) {
    const double stored = rounded(format, saturate);
    Row row{.subject = "show",
            .format = format,
            .skipped = "the format has no NaN",
            .named = settings.format.has_value()};
    if (format.has_nan() || !is_nan(stored)) {
      row = row_of(text, stored, encode(format, stored), format, {.saturate = saturate}, settings);
      const auto if_different = [&](double other) {
        return hex_text(other) == hex_text(stored) ? Json() : Json(hex_text(other));
      };
      row.details["other_overflow_rule"] = if_different(rounded(format, !saturate));
      row.details["by_way_of_f32"] =
          format.bits() < 32 && row.details["signed_ulp"].is_number()
              ? if_different(round_to(format, rounded(f32, false), {.saturate = saturate}).value)
              : Json();
    }
    row.params = {{"value", text}, {"saturate", saturate}};
    record.rows.push_back(std::move(row));
  }
  return record;
}

Record show_bits(const std::string& text, const Settings& settings) {
  const ContextGuard guard(settings);
  const Format format = settings.format.value_or(f32);
  std::string digits = lowercase(text);
  std::erase_if(digits, [](char c) { return c == '_' || c == ' '; });
  int base = 10;
  if (digits.starts_with("0x")) base = 16;
  if (digits.starts_with("0b")) base = 2;
  u64 code = 0;
  const auto [end, error] =
      std::from_chars(digits.data() + (base == 10 ? 0 : 2), digits.data() + digits.size(), code, base);
  if (error == std::errc::invalid_argument || end != digits.data() + digits.size())
    throw InputError("{} is not a bit pattern; give it in hex (0x3f80), binary (0b0111) or decimal",
                     in_quotes(text));
  if (error != std::errc() || (format.bits() < 64 && code >> format.bits() != 0))
    throw InputError("{} has more than the {} bits of {}; choose the format with `format`", in_quotes(text),
                     format.bits(), name_of(format));
  Record record = host_record(settings);
  record.rows.push_back(
      row_of(hex_text(decode(format, code)), decode(format, code), code, format, {}, settings));
  record.rows[0].params = {{"bits", text}};
  return record;
}

}  // namespace ulplab::ieee
