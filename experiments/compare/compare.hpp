// An array against a reference array, which is taken as the truth.
#pragma once

#include "experiments/input.hpp"
#include "experiments/settings.hpp"
#include "lab/envelope.hpp"

namespace ulplab::compare {

// A tensor, or with `next` only the format and shape of one that is never held whole.
struct Side {
  Input input;
  std::function<Array(size_t count, Reading& reading)> next;  // The next values, and the reading so far.
};

struct Options {
  std::optional<Extents> shape;  // Of raw bytes.
  std::optional<Tolerance> tolerance;
};

// It runs on the settings' GPU if both tensors are there, and otherwise on the host.
Record run(Side got, Side want, const Options& options, const Settings& settings);

// For many pairs: a record without rows, a row without results, and the row of a pair. That is skipped if
// their shapes do not fit, or they are empty.
Record empty_record(const Options& options, const Settings& settings);
Row empty_row(const std::string& got, const std::string& want, const Options& options);
Row row_for(Side got, Side want, const Options& options, const Settings& settings);

}  // namespace ulplab::compare
