// An array that is to be judged. A binary file's values are never rounded, for that would hide their errors.
#pragma once

#include "experiments/arrays/extents.hpp"
#include "lab/names.hpp"

namespace ulplab {

// Whether every value is one of the format's.
inline bool holds_only(const Array& array, Format format) {
  std::atomic<bool> all = true;
  parallel_chunks(array.size(), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end && all.load(std::memory_order_relaxed); ++i) {
      if (!is_nan(array[i]) && round_to(format, array[i]).value != array[i]) all = false;
    }
  });
  return all;
}

// What the reader has to say of an array, for details.inputs.
inline Json reading_json(std::string_view label, const read::Loaded& loaded) {
  return {{"shape", loaded.shape},
          {"changed", loaded.changed},
          {"overflowed", loaded.overflowed},
          {"notes", loaded.notes},
          {"label", label},
          {"format", name_of(loaded.array.format())}};
}

}  // namespace ulplab
