#include "reference/function.hpp"
#include "tests/support/screened.hpp"
#include "tests/support/support.hpp"

namespace ulplab::math {

TEST(Screen, EveryHostScreenEnclosesMpfrsValue) {
  const auto argument = [](u64 key, u64 i) {
    const std::array special{0.0,  -0.0,     1.0,        -1.0,        0.5,        2.0,
                             -3.0, 0x1p-149, infinity(), -infinity(), quiet_nan()};
    const u64 kind = random_bits(key, i + 1000000) % 4;
    if (kind == 0) return special[random_bits(key, i) % special.size()];
    return kind == 1 ? random_value(f32, key, i)
                     : round_to(f32, (random_fraction(key, i) - 0.5) * (kind == 2 ? 4 : 200)).value;
  };
  for (int f = 0; f < real_count; ++f) {
    for (u64 i = 0; i < 500; ++i) {
      const reference::Call call{static_cast<Real>(f), argument(11, i), argument(12, i)};
      const Rounding rounding = i % 2 == 0 ? Rounding::nearest_even : Rounding::down;
      ASSERT_TRUE(reference::encloses(
          screened_at(host_screen({f32, call.function, rounding}), call.x, call.y), call, rounding))
          << "function " << f << " at " << call.x << ", " << call.y;
    }
  }
}

}  // namespace ulplab::math
