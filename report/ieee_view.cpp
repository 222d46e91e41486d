#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/ranges.h>

#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"
#include "report/views.hpp"

namespace ulplab::report {
namespace {

std::string power_text(const Json& hex) {
  return hex.is_null() ? "none" : fmt::format("2^{}", std::ilogb(figure_value(hex)));
}

// With the digits that tell it from its neighbours in f64, so that no narrow value looks like another.
std::string precise_text(const Json& hex) {
  return hex.is_null() ? "none" : decimal_text(figure_value(hex), f64);
}

std::string shown_value(const Json& row) {
  const std::string format = row["format"];
  if (row["verdict"] == "skipped") return fmt::format("{}: skipped: {}\n", format, row.value("reason", ""));
  const Json& d = row["details"];
  std::string text = fmt::format("{}: {} ({}, {})\n", format, exact_text(d["stored"], 800),
                                 row["worst"].value("got", ""), d.value("class", ""));
  text += fmt::format("  bits        {} = {}\n", d.value("bits", ""),
                      trimmed(fmt::format("{} {} {}", d.value("sign", ""), d.value("exponent_field", ""),
                                          d.value("fraction_field", ""))));
  if (!d["exponent"].is_null())
    text += fmt::format("  exponent    {} biased, {} true\n", d.value("biased_exponent", 0),
                        d.value("exponent", 0));
  if (!d["error"].is_null()) {
    const double ulps = figure_value(d["signed_ulp"]);  // NaN after an overflow.
    text += fmt::format("  error       {}{}\n", exact_text(d["error"], 6),
                        magnitude(ulps) > 1e-300 ? fmt::format(", or {:.4g} ULP", ulps) : "");
  }
  if (format == "e8m0" && d["class"] == "nan")
    text += "  range       the format holds only the powers of two from 2^-127 to 2^127\n";
  if (!d["ulp"].is_null())
    text += fmt::format("  ULP here    {} = {}\n", power_text(d["ulp"]), precise_text(d["ulp"]));
  if (d["class"] != "nan")
    text += fmt::format("  neighbours  {} and {}\n", precise_text(d["below"]), precise_text(d["above"]));
  if (const Json other = d.value("other_overflow_rule", Json()); !other.is_null()) {
    text += fmt::format("  overflow    {} --saturate it is {}{}\n",
                        row["params"]["saturate"] ? "without" : "with", precise_text(other),
                        format == "e4m3" || format == "e5m2" ? "; CUDA's constructor saturates" : "");
  } else if (d["signed_ulp"].is_null() && d["class"] == "normal") {
    text += "  overflow    the format has nothing beyond its largest value, so it always saturates\n";
  }
  if (const Json twice = d.value("by_way_of_f32", Json()); !twice.is_null()) {
    text += fmt::format("  caution     by way of f32 it is rounded twice, to {}\n", precise_text(twice));
  }
  return row["bounds"].empty() ? text : text + fmt::format("  verdict     {}\n", verdict_text(row));
}

std::string choices_text(const Json& params) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : params.items()) {
    if (key == "check" || value == false) continue;
    if (value.is_string()) parts.push_back(value);
    if (value.is_boolean()) parts.push_back(key);
    if (value.is_number()) parts.push_back(counted(value, std::string_view(key).substr(0, key.size() - 1)));
  }
  return listed(parts);
}

std::string example_text(const Json& witness) {
  std::vector<std::string> inputs;
  for (const Json& input : witness.value("input", Json::array())) inputs.push_back(input);
  if (witness.contains("index"))
    inputs.push_back(fmt::format("the integer {:#x}", witness["index"].get<u64>()));
  return fmt::format("at {} it gives {}; the correct result is {}", listed(inputs),
                     precise_text(witness["got"]), precise_text(witness["rounded"]));
}

// The witness of a failure or of a behaviour.
std::vector<std::string> remarks_on(const Json& row) {
  const Json& details = row["details"];
  const bool failed = row["verdict"] == "fail";
  std::vector<std::string> remarks;
  for (const Json& bound : row["bounds"]) {
    if (bound["verdict"] == "fail")
      remarks.push_back(fmt::format("broken: {} <= {} ({})", bound.value("measure", ""),
                                    figure_text(bound["limit"]), bound.value("source", "")));
  }
  if (row["worst"].is_null() ||
      (!failed && (!details.contains("observed") || details.contains("first_inexact"))))
    return remarks;
  for (const char* kind : {"special_mismatch", "misrounded", "wrong_zero_sign"}) {
    if (const Json example = details["examples"].value(kind, Json()); !example.is_null()) {
      remarks.push_back(example_text(example));
      return remarks;
    }
  }
  if (failed || row["count"] == 1) remarks.push_back(example_text(row["worst"]));
  return remarks;
}

// Four digits would hide on which side of a limit the error lies; the count of misrounded results tells.
std::string ulp_text(const Json& row) {
  const std::string text = figure_text(row["max_ulp"]);
  if (text == "1" && row["misrounded"] == 0) return "<1";
  return text == "0.5" && figure_value(row["max_ulp"]) > 0.5 ? ">0.5" : text;
}

std::string group_text(const std::string& name, const std::vector<Json>& rows) {
  Table table({name, "format", "", ">inputs", ">max ULP", ">max abs", ">misrounded", "verdict", ""});
  std::map<std::string, std::vector<std::string>> skipped;
  for (const Json& row : rows) {
    if (row["verdict"] == "skipped") {
      std::vector<std::string>& names = skipped[row["reason"]];
      const std::string label = fmt::format("{} ({})", row.value("subject", ""), row.value("format", ""));
      if (std::ranges::count(names, label) == 0) names.push_back(label);
      continue;
    }
    const Json& details = row["details"];
    table.add({"  " + row.value("subject", ""), row["format"], choices_text(row["params"]),
               (row["exhaustive"] ? "all " : "") + figure_text(row["count"]), ulp_text(row),
               figure_text(row["max_abs"], 3), row["worst"].is_null() ? "-" : figure_text(row["misrounded"]),
               verdict_text(row), details.value("observed", "")});
    for (const std::string& remark : remarks_on(row)) table.add({"      " + remark});
    if (details.contains("twos_complement") &&
        row["format"] == rows[std::min<size_t>(1, rows.size() - 1)]["format"]) {
      const Json& pair = details["twos_complement"];
      table.add({fmt::format(
          "      with a two's-complement exponent, {} would be {} and the next value, {}, would be {}",
          precise_text(pair["lower"]), pair.value("lower_bits", ""), precise_text(pair["higher"]),
          pair.value("higher_bits", ""))});
    }
  }
  for (const auto& [reason, names] : skipped) {
    table.add({"  skipped, because " + reason + ":"});
    for (size_t i = 0; i < names.size(); i += 4)
      table.add({"      " + listed(std::span(names).subspan(i, std::min<size_t>(4, names.size() - i)))});
  }
  return table.text();
}

std::string formats_view(const Json& record) {
  Table table({"format", ">bits", ">exponent", ">fraction", ">bias", ">precision", ">largest",
               ">least normal", ">least subnormal", "infinity", ">NaNs", "-0"});
  for (const Json& row : record["rows"]) {
    const Json& d = row["details"];
    table.add({row["format"], d["bits"].dump(), d["exponent_bits"].dump(), d["fraction_bits"].dump(),
               d["bias"].dump(), d["precision"].dump(), fmt::format("{:.8g}", figure_value(d["max"])),
               power_text(d["min_normal"]), power_text(d["min_subnormal"]), d["infinity"] ? "yes" : "no",
               figure_text(d["nans"]), d["negative_zero"] ? "yes" : "no"});
  }
  return table.text();
}

std::string show_view(const Json& record) {
  std::vector<std::string> parts;
  std::ranges::transform(record["rows"], std::back_inserter(parts), shown_value);
  return fmt::format("{}", fmt::join(parts, "\n"));
}

std::string checks_view(const Json& record) {
  std::vector<std::pair<std::string, std::vector<Json>>> groups;
  std::map<std::string, u64> verdicts;
  for (const Json& row : record["rows"]) {
    if (groups.empty() || groups.back().first != row["params"].value("check", ""))
      groups.emplace_back(row["params"]["check"], std::vector<Json>());
    groups.back().second.push_back(row);
    ++verdicts[verdict_text(row)];
  }
  std::string text = heading(record);
  for (const auto& [name, rows] : groups) text += group_text(name, rows) + "\n";
  std::vector<std::string> counts;
  counts.reserve(verdicts.size());
  for (const auto& [verdict, count] : verdicts) counts.push_back(fmt::format("{} {}", count, verdict));
  return text + listed(counts) + "\n";
}

}  // namespace

std::string ieee_view(const Json& record) {
  const Json& subject = record["rows"][0]["subject"];
  if (subject == "format") return formats_view(record);
  return subject == "show" ? show_view(record) : checks_view(record);
}

}  // namespace ulplab::report
