#include "experiments/compare/compare.hpp"

#include "experiments/compare/pass.hpp"
#include "experiments/measure/clusters.hpp"
#include "experiments/measure/tolerance.hpp"
#include "lab/number_text.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::compare {
namespace {

Json tolerances_of(const Pass& pass, const Rules& rules) {
  const Seen& seen = pass.scanned.seen;
  const auto envelope = [&](Series series) {
    return Envelope(seen.envelopes[series], rules.tolerance, seen.signs.outside[series]);
  };
  ToleranceStudy study{
      rules.format, rules.tolerance, {{"the correctly rounded result", envelope(rounded_series)}}};
  for (const Envelope::Point& point : seen.envelopes[rounded_series].points())
    study.allowed.add(point.size, ulp(rules.format, point.size) / 2, point.count);
  if (seen.signs.differs[zeros_series]) study.planted.push_back({"all zeros", envelope(zeros_series)});
  if (const double error = absolute_error(rules.format, 0, pass.last); error > ulp(rules.format, pass.last)) {
    study.planted.push_back({"the last result dropped and left at zero", envelope(rounded_series)});
    study.planted.back().errors.add(magnitude(pass.last), error);
  }
  if (const auto narrower = narrower_than(rules.format); narrower && seen.signs.differs[narrow_series])
    study.planted.push_back({fmt::format("the result in {}", narrower->name), envelope(narrow_series)});
  return study.json(envelope(got_series));
}

// Their last bits depend on the order of the sums, so they have six digits; for the cosine, its distance
// from 1. GOT is known here only as WANT plus the errors, so a far smaller one has no direction.
Json moments_json(const Moments& m) {
  const auto rounded = [](double x) { return to_digits(x, 6); };
  const auto shown = [&](double x) { return is_nan(x) ? Json() : figure(rounded(x)); };
  // The errors in the unit of WANT, and GOT's part along WANT and across it.
  const long double unit = static_cast<long double>(m.want_scale) / m.error_scale;
  const long double along = 1 + (unit * m.products / m.wants);
  const long double across =
      unit * unit * std::max(0.0L, (m.errors - (1.0L * m.products * m.products / m.wants)) / m.wants);
  const long double length = std::sqrt((along * along) + across);
  const long double distance = along > 0 ? across / (length * (length + along)) : 1 - (along / length);
  return {{"relative_l2",
           shown(m.errors == 0 ? 0 : static_cast<double>(unit * std::sqrt(1.0L * m.errors / m.wants)))},
          {"cosine", std::isfinite(distance) && length > 0x1p-12
                         ? Json(1 - rounded(static_cast<double>(distance)))
                         : Json()},
          {"bias", shown(m.sum / m.count / m.error_scale)},
          {"scale_bias", shown(static_cast<double>(unit * m.products / m.wants))}};
}

void set_bounds(Pass& pass, const Rules& rules, const Settings& settings, Row& row) {
  pass.measured.ceilings = pass.doubt;
  row.bounds = pass.measured.bounds(settings, row);
  if (!rules.tolerance && (!row.bounds.empty() || row.special_mismatches == 0)) return;
  BoundCheck& check = row.bounds.emplace_back(BoundCheck{
      .measure = Measure::violations,
      .source = rules.tolerance ? "--rtol and --atol" : "NaN and infinity must match",
      .observed =
          static_cast<double>(rules.tolerance ? pass.scanned.seen.signs.broken : row.special_mismatches)});
  check.settle(row.special_mismatches > 0, pass.may_be_outside);
}

}  // namespace

Record empty_record(const Options& options, const Settings& settings) {
  return new_record("compare", settings, tolerance_json(options.tolerance), all_formats);
}

Row empty_row(const std::string& got, const std::string& want, const Options& options) {
  Row row{.subject = got, .params = {{"input", want}}};
  row.params.update(tolerance_json(options.tolerance));
  if (options.shape) row.params["shape"] = *options.shape;
  return row;
}

Row row_for(Side got, Side want, const Options& options, const Settings& settings) {
  const ContextGuard guard(settings);
  const Stopwatch watch;
  const Input& a = got.input;
  const Input& b = want.input;
  Row row = empty_row(a.name, b.name, options);
  if (a.tensor.size() != b.tensor.size() ||
      (!a.reading.raw && !b.reading.raw && !same_places(a.tensor.shape, b.tensor.shape))) {
    row.skipped = fmt::format("the shapes do not fit: GOT is {} and WANT is {}", shape_text(a.tensor.shape),
                              shape_text(b.tensor.shape));
    return row;
  }
  Input shaped = a.reading.raw ? b : a;
  if (options.shape && !(a.reading.raw && b.reading.raw))
    throw InputError("`shape` gives raw bytes a shape, and these arrays have their own");
  if (options.shape) reshape(shaped, *options.shape, "GOT");
  const Extents& shape = shaped.tensor.shape;
  row.format = settings.format && settings.format->precision() < a.tensor.format.precision()
                   ? *settings.format
                   : a.tensor.format;
  if (a.tensor.size() == 0) {
    row.skipped = "the arrays are empty";
    row.named = false;
    return row;
  }
  const auto narrower = narrower_than(row.format);
  const Rules rules{row.format, narrower ? std::optional(narrower->format) : std::nullopt, options.tolerance};
  Pass pass = pass_over(got, want, rules, settings);
  pass.measured.write(row);
  Json worst = Json::array();
  for (const Witness& witness : pass.worst) {
    worst.push_back(as_json(witness));
    worst.back()["coordinates"] = coordinates_of(witness.index.value(), shape);
  }
  row.params["hash"] = hash_text(pass.scanned.want_hash);
  row.details.update({{"shape", shape},
                      {"histogram", histogram_json(pass.measured.tallied.histogram)},
                      {"not_finite", pass.measured.tallied.not_finite},
                      {"worst_elements", worst},
                      {"clusters", clusters_json(pass.scanned.seen.suspects, shape)},
                      {"tolerance", tolerances_of(pass, rules)},
                      {"result_hash", hash_text(pass.scanned.got_hash)},
                      {"inputs", {a.json("GOT"), b.json("WANT")}}});
  row.details.update(moments_json(pass.scanned.seen.moments));
  set_bounds(pass, rules, settings, row);
  // To excuse a correctly rounded result is to trust its format.
  if (a.reading.guessed && row.verdict() != Verdict::fail && pass.scanned.seen.signs.outside[got_series] > 0)
    throw InputError(
        "GOT is outside the tolerance, but as close to WANT as an {0} can be, and its format is only a "
        "guess; name it, as with `format={0}` or `format=f64`",
        name_of(row.format));
  row.seconds = watch.seconds();
  return row;
}

Record run(Side got, Side want, const Options& options, const Settings& settings) {
  const ContextGuard guard(settings);
  Settings used = settings;
  if (!runs_on_gpu(got, want, settings)) used.device = {.emulated = settings.device.emulated};
  Record record = empty_record(options, used);
  const Row& row = record.rows.emplace_back(row_for(std::move(got), std::move(want), options, used));
  if (row.skipped) throw InputError("{}", *row.skipped);
  return record;
}

}  // namespace ulplab::compare
