// Checks a record without the device that made it: load, rerun and compare.
#pragma once

#include "cli/records/verifier.hpp"

namespace ulplab {

void verify(const RecordFile& file, Verifier& verifier);

// Each recomputes what it can of an experiment's rows, none of which is skipped.
using RecordedRows = std::vector<Json>;
void verify_math(const RecordedRows& rows, Verifier& verifier);
void verify_sum(const RecordedRows& rows, Verifier& verifier);
void verify_ieee(const RecordedRows& rows, Verifier& verifier);
void verify_lu(const RecordedRows& rows, Verifier& verifier);
void verify_matmul(const RecordedRows& rows, Verifier& verifier);
void verify_judge(const RecordedRows& rows, Verifier& verifier);
void verify_quantize(const RecordedRows& rows, Verifier& verifier);
void verify_compare(const RecordedRows& rows, Verifier& verifier);

// It has no model to run, so this holds only the record's sums to its rows.
void verify_blame(const Json& record, Verifier& verifier);

// The array arguments among a row's params, in the order of its details.inputs.
std::vector<std::string> arguments_in(const Json& params);

// An input, made or read again. `marks` are the hashes and sizes that its rows would have now.
struct Remade {
  Json marks;
  std::function<void(const Json& row)> verify_row;
};

struct Remaker {
  std::function<double(const Json& row)> size;  // To be held against --limit.
  std::function<Remade(const Json& row)> remake;
  std::function<std::string(const Json& row)> output;  // The argument under test, if each row has its own.
};

// For each run of rows that share an input, it remakes that from the first and verifies them, unless it is
// gone, has changed, or is too large.
void verify_by_input(const RecordedRows& rows, const Remaker& remaker, Verifier& verifier);

}  // namespace ulplab
