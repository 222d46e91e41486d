// How much memory this process may use.
#pragma once

#include <filesystem>
#include <string_view>

#include "ulplab/detail/portable.hpp"

namespace ulplab {

// The least of the machine's memory and the limits of the control groups that hold this process, which is how
// containers and batch systems set theirs. /proc and /sys are looked for under `root`.
u64 memory_limit(const std::filesystem::path& root = "/");

// The system promises more memory than it has and kills the process that uses it, so this asks first.
void require_memory(u64 bytes, std::string_view what);

}  // namespace ulplab
