// What binary64 can know of a real number: a head, and an interval for the rest. Keeping the two apart holds
// erf(-6) as -1 + 2.2e-17, so that adding 1 loses nothing, and tells on which side of a tie x/2 + x^2/4 lies.
#pragma once

#include "ulplab/detail/portable.hpp"

namespace ulplab {

// One point, or the open interval between two. An end may be infinite, which is never a value.
struct Range {
  double low = 0;
  double high = 0;
};

// The number is head + t for some t in the tail. A head that is infinite or NaN is the value itself, as at a
// pole. A tail of NaN stands for no knowledge at all.
struct Ball {
  double head = 0;
  Range tail;
};

}  // namespace ulplab
