#include "lab/numeric/grid.hpp"

#include "lab/names.hpp"
#include "tests/support/support.hpp"

namespace ulplab {
namespace {

TEST(Grid, RoundsAsTheDefinitionDoes) {
  for (const auto& [name, format] : formats) {
    for (u64 i = 0; i < 20000; ++i) {
      // Values of the format, the ties between them, and their neighbours.
      const double value = random_value(format, 1, i);
      const double x = (value + (ulp(format, value) * std::array{0.0, 0.5, -0.25, 0.3}[i % 4])) *
                       std::array{1.0, 1 + 0x1p-52, 1 - 0x1p-53, 4.0, 1.0}[i % 5];
      const double expected = round_to(format, x).value;
      ASSERT_TRUE(bits_of(Grid{format}(x)) == bits_of(expected) ||
                  (is_nan(expected) && is_nan(Grid{format}(x))))
          << name << " " << x;
    }
  }
}

}  // namespace
}  // namespace ulplab
