// Files of kinds that are not read. They are named, and so never taken for raw values or for text.
#pragma once

#include "lab/read/source.hpp"

namespace ulplab::read {

// Refuses the source if its first bytes, `start`, are those of such a file.
void refuse_if_foreign(const Source& source, std::string_view start, const std::string& extension);

[[noreturn]] void refuse_pytorch_file(const std::string& name);

}  // namespace ulplab::read
