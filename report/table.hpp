// Text in aligned columns, and the cells that every view shares.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lab/record.hpp"

namespace ulplab::report {

class Table {
 public:
  // A heading that starts with '>' aligns its column to the right.
  explicit Table(std::vector<std::string> headings);

  // In a row with fewer cells, the last runs on past its column.
  void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }

  [[nodiscard]] std::string text(std::string_view indent = "") const;

 private:
  std::vector<std::vector<std::string>> rows_;
  std::vector<bool> right_;
};

// The experiment, the device and the libraries.
std::string heading(const Json& record);

// A line, or nothing if there is no reason.
std::string unused_gpu_text(const std::string& reason);

// To `digits` significant digits; a count in full; "-" for null.
std::string figure_text(const Json& figure, int digits = 4);

// A hex float of the record, as the shortest decimal that names it in the row's format.
std::string value_text(const Json& hex, const Json& row);

// The decimal truth of the record, cut to `digits` significant digits and marked if it has more.
std::string exact_text(const Json& exact, size_t digits);

std::string duration_text(double seconds);

// The rows of one input, where every input has the same subjects in the same order.
using Group = std::vector<Json>;
std::vector<Group> by_input(const Json& rows);

// What the reader had to say of a row's arrays, in indented lines.
std::string reading_notes(const Json& row);

// The subjects that were skipped, in a line for each reason.
std::string skipped_text(const Json& rows);

std::string histogram_text(const Json& row);

std::string verdict_text(const Json& judged);

// For a known break that depends on how a document is read, a line that says how.
std::string reading_text(const Json& bound, std::string_view indent);

}  // namespace ulplab::report
