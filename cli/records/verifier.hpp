// What checking a record has found so far, and the checks that every experiment's rows share.
#pragma once

#include <functional>
#include <map>

#include "cli/inputs.hpp"
#include "lab/record_file.hpp"
#include "reference/decision.hpp"

namespace ulplab {

class Verifier {
 public:
  // The most values that a rerun may process. A truth is recomputed for 16 times as many.
  u64 limit = 0;
  Progress progress = no_progress;

  u64 witnesses = 0;  // Recomputed with MPFR.
  u64 emulated = 0;   // Those whose results the emulator gave again.
  u64 reruns = 0;     // Rows computed again in full.
  std::vector<std::string> problems;
  std::map<std::string, u64> unchecked;  // Each reason, with its number of rows.

  explicit Verifier(const RecordFile& file);

  // The user's bounds and the seed with which the row was made, in its format, on the host.
  [[nodiscard]] Settings settings_of(const Json& row) const;

  // The record was made on one.
  [[nodiscard]] bool on_gpu() const { return !environment_.value("cuda", Json()).is_null(); }

  // Whether the record was made on an H100 or its like, by the NVRTC that is here.
  [[nodiscard]] bool can_emulate() const;

  [[nodiscard]] const Json& options() const { return options_; }

  // How the record's text files were read.
  [[nodiscard]] const read::Options& reading() const { return reading_; }

  // Whether the record's inputs were tensors in a program, and no files.
  [[nodiscard]] bool of_tensors() const { return tensors_.has_value(); }

  // Where to read the input of this name. Nothing if it was a tensor that was not saved.
  [[nodiscard]] std::optional<std::string> argument_for(const std::string& name) const;

  // The row's arrays, in the formats and shapes that they had. `names` are in the order of its
  // details.inputs.
  [[nodiscard]] std::vector<Input> load(const Json& row, const std::vector<std::string>& names,
                                        read::Options reading) const;

  // Problems from now on belong to this row.
  void enter(const Json& row) { row_ = row_name(row); }

  [[nodiscard]] const std::string& row() const { return row_; }

  void expect(bool holds, std::string_view otherwise);

  // Figures may differ in their last few bits, for a witness's errors are computed to fewer bits in bulk.
  void expect_same(const std::string& field, const Json& recorded, const Json& right,
                   double tolerance = 1e-14);

  // Every field of the record's row but its times.
  void expect_rerun(const Json& row, const Row& fresh);

  // Holds every witness of the row against the decision that `truth` gives for it and its result.
  void expect_witnesses(const Json& row,
                        const std::function<reference::Decision(const Json&, double got)>& truth);

 private:
  Settings settings_;
  Json environment_;
  Json options_;
  read::Options reading_;
  std::optional<std::string> tensors_;  // The file that has them, or empty.
  std::string row_;
};

// Calls visit(field, witness) for each, wherever it is in the row.
void for_each_witness(const Json& row, const std::function<void(const std::string&, const Json&)>& visit);

// A record's `options`. For one that has none, those that `verify` needs, from its command and its bounds.
Json options_of(const Json& record);

Format format_of_row(const Json& row);

// That the row's figures agree with each other and with its witnesses, as recorded.
void check_consistency(const Json& row, Verifier& verifier);

}  // namespace ulplab
