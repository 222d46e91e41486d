// What a record keeps of the arrays that were read.
#pragma once

#include <algorithm>

#include <fmt/ranges.h>

#include "lab/failure.hpp"
#include "lab/parallel.hpp"
#include "lab/read/read.hpp"
#include "lab/record.hpp"
#include "lab/text.hpp"

namespace ulplab {

inline std::string shape_text(const std::vector<u64>& shape) {
  return shape.size() < 2 ? "a list of " + counted(shape.empty() ? 1 : shape[0], "value")
                          : fmt::format("{}", fmt::join(shape, " by "));
}

inline std::string hash_text(const Array& array) { return fmt::format("{:016x}", array.hash()); }

// NaN's bits differ from device to device, so it first makes them all alike.
inline std::string result_hash(Array& results) {
  parallel_chunks(results.size(), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      if (is_nan(results[i])) results.set(i, quiet_nan());
    }
  });
  return hash_text(results);
}

struct Provenance {
  Json params = Json::object();
  Json inputs = Json::array();  // What the reader has to say of each.

  // `name` and `hash` are the keys in `params`.
  void add(const std::string& argument, const read::Loaded& loaded, const char* name, const char* hash) {
    params[name] = argument;
    params[hash] = hash_text(loaded.array);
    inputs.push_back({{"shape", loaded.shape},
                      {"changed", loaded.changed},
                      {"overflowed", loaded.overflowed},
                      {"notes", loaded.notes}});
  }
};

inline void check_standard_input(const std::vector<std::string>& arguments) {
  if (std::ranges::count(arguments, "-", [](const std::string& text) { return read::Argument(text).path; }) >
      1)
    throw InputError("only one array can come from standard input");
}

}  // namespace ulplab
