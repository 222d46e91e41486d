#include "lab/failure.hpp"

#include <algorithm>

#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab {

Worded worded(std::string_view text) {
  Worded both;
  for (bool parameter = false; const std::string_view part : split(text, '`')) {
    if (!std::exchange(parameter, !parameter)) {
      both.as_flags += part;
      both.as_keywords += part;
      continue;
    }
    const std::vector<std::string_view> sides = split(part, '=');
    std::string flag(sides[0]);
    std::ranges::replace(flag, '_', '-');
    both.as_flags += sides.size() > 1 ? fmt::format("--{} {}", flag, sides[1]) : "--" + flag;
    if (sides.size() == 1) {
      both.as_keywords += fmt::format("{}=", part);
    } else {
      const bool literal = is_number(sides[1]) || sides[1].starts_with('\'');
      both.as_keywords += literal ? std::string(part) : fmt::format("{}=\"{}\"", sides[0], sides[1]);
    }
  }
  return both;
}

}  // namespace ulplab
