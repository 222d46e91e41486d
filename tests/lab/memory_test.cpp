#include "lab/memory.hpp"

#include "tests/support/support.hpp"

namespace ulplab {

TEST(Memory, AContainersLimitCounts) {
  const auto limit = [](const std::map<std::string, std::string>& files) {
    const Scratch root;
    for (const auto& [name, text] : files) root.write(name, text);
    return memory_limit(root.path(""));
  };
  const u64 installed = limit({});
  EXPECT_GT(installed, 1 << 28);
  EXPECT_EQ(limit({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "4096\n"}}), 4096);
  EXPECT_EQ(limit({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "max\n"}}), installed);
  // A batch system limits the job, and not its step.
  EXPECT_EQ(limit({{"proc/self/cgroup", "0::/job:1/step\n"},
                   {"sys/fs/cgroup/job:1/memory.max", "8192\n"},
                   {"sys/fs/cgroup/job:1/step/memory.max", "max\n"}}),
            8192);
  EXPECT_EQ(limit({{"proc/self/cgroup", "5:cpu:/\n4:memory:/docker/abc\n"},
                   {"sys/fs/cgroup/memory/memory.limit_in_bytes", "12288\n"}}),
            12288);
}

}  // namespace ulplab
