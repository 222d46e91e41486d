// A record, written with or without the tensors that it was made from.
#pragma once

#include "python/native/request.hpp"

namespace ulplab::python {

// As CSV if the path ends in .csv. Any tensors go beside it, in PATH.safetensors. It refuses one whose values
// are no longer those of the record.
void save(Json record, const std::string& path, std::span<const Given> tensors);

}  // namespace ulplab::python
