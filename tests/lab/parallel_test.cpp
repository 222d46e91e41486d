#include "lab/parallel.hpp"

#include <gtest/gtest.h>

namespace ulplab {
namespace {

// A nested team has threads that are started anew each time.
TEST(Parallel, ALoopInsideOneThatIsTooShortToShareIsNotNested) {
  std::vector<int> levels(4);
  parallel_for(1, 1, [&](size_t /*only*/) {
    parallel_for(levels.size(), 1, [&](size_t k) { levels[k] = omp_get_level(); }, 2);
  });
  EXPECT_EQ(levels, std::vector<int>(4, 1));
}

}  // namespace
}  // namespace ulplab
