// A claim about a function's error, in the form in which it is documented.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "lab/numeric/tally.hpp"

namespace ulplab::math {

// Both ends belong to it.
struct Span {
  double low;
  double high;
};

struct Domain {
  std::string text = "all";
  std::vector<Span> spans;  // None: every input, NaN too.
  int argument = 0;         // The one that the spans restrict.
  double least_size = 0;    // Non-zero arguments below this are left out: they are flushed.

  [[nodiscard]] bool contains(double x, double y) const {
    const auto flushed = [&](double value) { return value != 0 && magnitude(value) < least_size; };
    const double value = argument == 0 ? x : y;
    const auto holds = [&](Span span) { return value >= span.low && value <= span.high; };
    return !flushed(x) && !flushed(y) && (spans.empty() || std::ranges::any_of(spans, holds));
  }
};

// How far hardware is known to break a bound.
struct KnownBreak {
  double observed;
  bool special_mismatches = false;
  const char* reading = nullptr;  // It is a break only if this holds. Null: however the document is read.
};

struct Bound {
  Measure measure;
  double limit;
  Domain domain = {};
  std::string source;
  double slope = 0;  // For Measure::excess: the limit at x is limit + floor(slope |x|) steps.
  std::optional<KnownBreak> known;
};

}  // namespace ulplab::math
