// What checking a record has found so far, and the checks that every experiment's rows share.
#pragma once

#include <functional>
#include <map>

#include "experiments/settings.hpp"
#include "lab/read/read.hpp"
#include "lab/record_file.hpp"
#include "reference/decision.hpp"

namespace ulplab {

class Audit {
 public:
  // The most values that a rerun may process. A truth is recomputed for 16 times as many.
  u64 limit = 1 << 24;
  Progress progress = no_progress;
  read::Options reading;  // With which the record's command read its text files.

  u64 witnesses = 0;  // Recomputed with MPFR.
  u64 reruns = 0;     // Rows computed again in full.
  std::vector<std::string> problems;
  std::map<std::string, u64> unchecked;  // Each reason, with its number of rows.

  // Problems from now on belong to this row.
  void enter(const Json& row) { row_ = row_name(row); }

  [[nodiscard]] const std::string& row() const { return row_; }

  void expect(bool holds, std::string_view otherwise);

  // Figures may differ in their last few bits, for a witness's errors are computed to fewer bits in bulk.
  void expect_same(const std::string& field, const Json& recorded, const Json& right);

  // Every field of the record's row but its times.
  void expect_rerun(const Json& row, const Row& fresh);

  // Holds every witness of the row against the decision that `truth` gives for it and its result.
  void expect_witnesses(const Json& row,
                        const std::function<reference::Decision(const Json&, double got)>& truth);

 private:
  std::string row_;
};

// Calls visit(field, witness) for each, wherever it is in the row.
void for_each_witness(const Json& row, const std::function<void(const std::string&, const Json&)>& visit);

Format format_of_row(const Json& row);

// The user's bounds and the seed with which the row was made, on the host.
Settings settings_of(const Json& record, const Json& row);

// That the row's figures agree with each other and with its witnesses, as recorded.
void check_consistency(const Json& row, Audit& audit);

}  // namespace ulplab
