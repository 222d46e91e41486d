// The options that every experiment takes.
#pragma once

#include <optional>
#include <vector>

#include "kernels/device/context.hpp"
#include "lab/names.hpp"
#include "lab/record.hpp"

namespace ulplab {

// The most inputs that one command may generate.
inline constexpr size_t problem_limit = 1000;

struct Settings : Context {
  std::optional<Format> format;
  std::optional<double> max_ulp;  // The user's bounds, which replace the documented ones.
  std::optional<double> max_abs;
  u64 seed = 1;

  // The same settings for the index-th of `count` parts of the work, whose progress is that of the whole.
  [[nodiscard]] Settings for_part(size_t index, size_t count) const;

  // Unjudged.
  [[nodiscard]] std::vector<BoundCheck> user_bounds() const;
};

// A record without rows. `options` are the experiment's own, with their defaults filled in. It refuses a
// limit that is no limit, and a format that is not `accepted`.
Record new_record(std::string experiment, const Settings& settings, const Json& options = Json::object(),
                  std::span<const NamedFormat> accepted = formats);

// Defined in a file that the build generates.
const char* source_commit();

}  // namespace ulplab
