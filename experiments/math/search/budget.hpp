// How long a search goes on.
#pragma once

#include <string_view>

#include "lab/record.hpp"

namespace ulplab::math {

// A count of inputs, which repeats exactly, or else a time.
struct Budget {
  u64 inputs = 0;
  double seconds = 0;

  [[nodiscard]] bool empty() const { return inputs == 0 && seconds == 0; }
  [[nodiscard]] Budget share(size_t parts) const {
    return {inputs / parts, seconds / static_cast<double>(parts)};
  }

  // As it could be given again.
  [[nodiscard]] std::string text() const;
};

// Such as 30, 10m or 2^36.
Budget parse_budget(std::string_view text);

}  // namespace ulplab::math
