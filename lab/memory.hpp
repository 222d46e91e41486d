#pragma once

#include <string_view>

#include <unistd.h>

#include "lab/failure.hpp"
#include "lab/text.hpp"

namespace ulplab {

// The system promises more memory than it has and kills the process that uses it, so this asks first.
inline void require_memory(u64 bytes, std::string_view what) {
  const auto installed = static_cast<u64>(sysconf(_SC_PHYS_PAGES)) * static_cast<u64>(sysconf(_SC_PAGESIZE));
  if (bytes >= installed)
    throw MachineError("out of memory: {} would need {}, and this machine has {}", what,
                       counted(bytes, "byte"), grouped(installed));
}

}  // namespace ulplab
