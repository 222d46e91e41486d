#pragma once

#include "experiments/judge/judge.hpp"
#include "tests/support/inputs.hpp"

namespace ulplab {

inline Json judged(const judge::Options& options) { return as_json(judge::run(options, {}).rows.at(0)); }

// Those that the search has found, or else the recipes that match.
inline std::string causes_in(const Json& row) {
  std::string text;
  for (const Json& cause : row["details"]["causes"]) {
    if (!cause["step"].is_null())
      text += fmt::format("{}: {}\n", cause.value("kind", ""), cause.value("text", ""));
  }
  if (!text.empty()) return text;
  for (const Json& match : row["details"]["matches"])
    text += fmt::format("{}: {}\n", match.value("kind", ""), match.value("name", ""));
  return text;
}

}  // namespace ulplab
