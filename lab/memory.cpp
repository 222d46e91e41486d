#include "lab/memory.hpp"

#include <algorithm>
#include <fstream>

#include <unistd.h>

#include "lab/failure.hpp"
#include "lab/text.hpp"

namespace ulplab {

u64 memory_limit(const std::filesystem::path& root) {
  u64 least = static_cast<u64>(sysconf(_SC_PHYS_PAGES)) * static_cast<u64>(sysconf(_SC_PAGESIZE));
  // Each line is ID:CONTROLLERS:PATH, with no controllers in version 2. A container sees its own group at the
  // top, under the host's path or not, so every folder on the way up is asked.
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const auto fields = split(line, ':');
    const bool unified = fields.size() > 2 && fields[1].empty();
    if (fields.size() < 3 || (!unified && std::ranges::count(split(fields[1], ','), "memory") == 0)) continue;
    const std::filesystem::path top = root / (unified ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
    for (auto group =
             std::filesystem::path(line.substr(fields[0].size() + fields[1].size() + 2)).relative_path();
         ; group = group.parent_path()) {
      u64 limit = 0;
      if (std::ifstream(top / group / (unified ? "memory.max" : "memory.limit_in_bytes")) >> limit)
        least = std::min(least, limit);
      if (group.empty()) break;
    }
  }
  return least;
}

void require_memory(u64 bytes, std::string_view what) {
  static const u64 limit = memory_limit();
  if (bytes >= limit)
    throw MachineError("out of memory: {} would need {}, and this machine or container has {}", what,
                       counted(bytes, "byte"), grouped(limit));
}

}  // namespace ulplab
