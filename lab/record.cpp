#include "lab/record.hpp"

#include <algorithm>
#include <array>

#include "lab/names.hpp"
#include "lab/number_text.hpp"

namespace ulplab {
namespace {

const char* name_of(Verdict verdict) { return verdict_names.at(static_cast<size_t>(verdict)); }

Json in_measure(Measure measure, std::optional<double> value) {
  return measure >= Measure::steps && measure < Measure::residual && value && *value < 0x1p64
             ? Json(static_cast<u64>(*value))
             : figure(value);
}

Json as_json(const BoundCheck& bound) {
  Json json{{"measure", ulplab::name_of(bound.measure)},
            {"limit", in_measure(bound.measure, bound.limit)},
            {"domain", bound.domain},
            {"source", bound.source},
            {"observed", in_measure(bound.measure, bound.observed)},
            {"verdict", name_of(bound.verdict)}};
  json.update(bound.details);
  return json;
}

}  // namespace

// A bound that grows with the input is recorded in steps, at its witness.
const char* name_of(Measure measure) {
  return std::array{"ulp",        "abs",          "rel",          "steps", "steps",
                    "violations", "lapack_ratio", "accumulation", "share"}
      .at(static_cast<size_t>(measure));
}

Json as_json(const Row& row) {
  Json bounds = Json::array();
  for (const BoundCheck& bound : row.bounds) bounds.push_back(as_json(bound));
  Json json{{"subject", row.subject},
            {"format", ulplab::name_of(row.format)},
            {"params", row.params},
            {"count", row.count},
            {"exhaustive", row.exhaustive},
            {"max_ulp", figure(row.max_ulp)},
            {"max_ulp_upper", figure(row.max_ulp_upper)},
            {"max_steps", or_null(row.max_steps)},
            {"max_abs", figure(row.max_abs)},
            {"misrounded", row.misrounded},
            {"special_mismatches", row.special_mismatches},
            {"flushed", row.flushed},
            {"wrong_zero_signs", row.wrong_zero_signs},
            {"undecided", row.undecided},
            {"bounds", bounds},
            {"worst", row.worst ? ulplab::as_json(*row.worst) : Json()},
            {"verdict", name_of(row.verdict())}};
  if (row.skipped) json["reason"] = *row.skipped;
  json["seconds"] = row.seconds;
  json["details"] = row.details;
  return json;
}

void BoundCheck::settle(bool broken, bool open) {
  verdict = open ? Verdict::undecided : Verdict::pass;
  if (broken || observed > limit) verdict = Verdict::fail;
}

BoundCheck none_of(u64 count, std::string claim) {
  return {.measure = Measure::violations,
          .source = std::move(claim),
          .observed = static_cast<double>(count),
          .verdict = count == 0 ? Verdict::pass : Verdict::fail};
}

Verdict Row::verdict() const {
  Verdict verdict = skipped ? Verdict::skipped : Verdict::no_bound;
  for (const BoundCheck& bound : bounds) verdict = std::max(verdict, bound.verdict);
  return verdict;
}

void Row::take_counts(const Tally& tally) {
  misrounded = tally.misrounded;
  special_mismatches = tally.special_mismatches.count;
  flushed = tally.flushed.count;
  wrong_zero_signs = tally.wrong_zero_signs.count;
}

int Record::exit_status() const {
  if (std::ranges::any_of(rows, [](const Row& row) { return row.verdict() == Verdict::fail; })) return 1;
  const auto unchecked = [](const Row& row) {
    return row.skipped ? row.named : row.verdict() == Verdict::undecided;
  };
  return std::ranges::any_of(rows, unchecked) ? 4 : 0;
}

Json figure(std::optional<double> value) {
  if (!value || is_nan(*value)) return {};
  return is_finite(*value) ? Json(*value) : Json(hex_text(*value));
}

double figure_value(const Json& figure) {
  if (figure.is_null()) return quiet_nan();
  if (!figure.is_string()) return figure.get<double>();
  const auto parsed = parse_number(figure.get<std::string>(), f64);
  return parsed ? parsed->value : quiet_nan();
}

Json histogram_json(const std::array<u64, histogram_bins>& counts) {
  Json bins = Json::array();
  for (int bin = 0; bin < histogram_bins; ++bin) {
    const double above = bin == 0 ? 0 : histogram_upper_edge(bin - 1);
    if (counts[bin] > 0)
      bins.push_back({{"from", above}, {"to", figure(histogram_upper_edge(bin))}, {"count", counts[bin]}});
  }
  return bins;
}

Json as_json(const Witness& witness) {
  Json json = Json::object();
  if (witness.index) json["index"] = *witness.index;
  for (const double x : witness.input) json["input"].push_back(hex_text(x));
  json["got"] = hex_text(witness.got);
  json["rounded"] = hex_text(witness.rounded);
  json["exact"] = or_null(witness.exact);
  const bool applies = !witness.outcome.special_mismatch;
  json["ulp"] = applies ? figure(witness.outcome.ulp) : Json();
  json["abs"] = applies ? figure(witness.outcome.absolute) : Json();
  json["steps"] = applies ? Json(witness.outcome.steps) : Json();
  return json;
}

Json as_json(const Record& record) {
  Json rows = Json::array();
  for (const Row& row : record.rows) rows.push_back(as_json(row));
  Json json{{"schema", record_schema},
            {"experiment", record.experiment},
            {"command", record.command},
            {"options", record.options},
            {"environment", record.environment}};
  for (const auto& [first_row, count, fault, text] : record.diagnoses)
    json["diagnoses"].push_back(
        {{"first_row", first_row}, {"rows", count}, {"fault", fault}, {"text", text}});
  json["rows"] = std::move(rows);
  return json;
}

}  // namespace ulplab
