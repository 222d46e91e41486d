// What a record says of an array that is judged or compared.
#pragma once

#include "experiments/arrays/extents.hpp"
#include "lab/names.hpp"

namespace ulplab {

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
