// What an experiment returns. docs/record.md describes each field.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "lab/numeric/tally.hpp"

namespace ulplab {

using Json = nlohmann::ordered_json;

inline constexpr int record_schema = 1;

// In rising order of precedence, when the verdicts of several bounds make that of a row.
enum class Verdict : unsigned char { no_bound, pass, undecided, fail, skipped };
inline constexpr std::array verdict_names{"no_bound", "pass", "undecided", "fail", "skipped"};

const char* name_of(Measure measure);

// One result beside its truth.
struct Witness {
  std::vector<double> input;
  std::optional<u64> index;  // In place of `input`, for an element of an array.
  double got = 0;
  double rounded = 0;
  std::optional<std::string> exact;
  Outcome outcome;
};

struct BoundCheck {
  Measure measure = Measure::ulp;
  double limit = 0;
  std::string domain = "all";
  std::string source;
  std::optional<double> observed;
  Verdict verdict = Verdict::no_bound;
  Json details = Json::object();

  // Sets the verdict from `observed`. `broken`: something that the measure leaves out, such as a special
  // mismatch, breaks the bound. `open`: a result that is not fully known could break it.
  void settle(bool broken = false, bool open = false);
};

// The judged claim that nothing was counted.
BoundCheck none_of(u64 count, std::string claim);

struct Row {
  std::string subject;
  Format format = f32;
  Json params = Json::object();
  u64 count = 0;
  bool exhaustive = false;
  std::optional<double> max_ulp;
  std::optional<double> max_ulp_upper;
  std::optional<u64> max_steps;
  std::optional<double> max_abs;
  u64 misrounded = 0;
  u64 special_mismatches = 0;
  u64 flushed = 0;
  u64 wrong_zero_signs = 0;
  u64 undecided = 0;
  std::vector<BoundCheck> bounds;
  std::optional<Witness> worst;
  std::optional<std::string> skipped;  // The reason.
  bool named = true;                   // The user asked for this subject by name.
  double seconds = 0;
  Json details = Json::object();

  [[nodiscard]] Verdict verdict() const;
  void take_counts(const Tally& tally);
};

// What is to blame for the errors of some rows.
struct Diagnosis {
  size_t first_row = 0;
  size_t rows = 0;
  const char* fault = "none";
  std::string text;
};

struct Record {
  std::string experiment;
  std::vector<std::string> command;
  Json environment = Json::object();
  Json options = Json::object();
  std::vector<Row> rows;
  std::vector<Diagnosis> diagnoses;

  // 0, 1 if a bound was broken, or 4 if something asked for was not checked.
  [[nodiscard]] int exit_status() const;
};

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// A number, "inf" or "-inf" beyond binary64, and null for NaN or nothing.
Json figure(std::optional<double> value);

// The inverse, with NaN for null. It reads hex floats too.
double figure_value(const Json& figure);

// The bins of ULP error that are not empty.
Json histogram_json(const std::array<u64, histogram_bins>& counts);

Json as_json(const Witness& witness);
Json as_json(const Row& row);
Json as_json(const Record& record);

}  // namespace ulplab
