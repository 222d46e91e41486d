// The options that judge and compare share.
#pragma once

#include "cli/experiment.hpp"
#include "experiments/arrays/extents.hpp"
#include "experiments/arrays/tolerance.hpp"
#include "lab/number_text.hpp"

namespace ulplab::cli {

class ToleranceOptions {
 public:
  // A command's own options, and then these.
  std::vector<Option> after(std::vector<Option> options) {
    options.insert(options.end(),
                   {{"--rtol", "X",
                     "Your test's tolerance, to be audited: |got - truth| <= atol + rtol |truth|", &rtol_},
                    {"--atol", "X", "Its other part; if only one is given, the other is 0", &atol_}});
    return options;
  }

  [[nodiscard]] std::optional<Tolerance> parsed() const {
    if (!rtol_ && !atol_) return std::nullopt;
    return Tolerance{parse_limit("--rtol", rtol_).value_or(0), parse_limit("--atol", atol_).value_or(0)};
  }

 private:
  std::optional<std::string> rtol_, atol_;
};

inline Extents parse_shape(const std::string& text) {
  Extents shape;
  for (const std::string& item : items_of({text})) shape.push_back(parse_count("--shape", item));
  return shape;
}

}  // namespace ulplab::cli
