// What the options ask to have measured, one subject for each row.
#pragma once

#include "experiments/math/math.hpp"
#include "lab/formula/parse.hpp"

namespace ulplab::math {

struct Subject {
  Function function;
  std::vector<std::string> flags;
  std::optional<user::Code> code;  // Nothing: it is called by its name.
  std::optional<Parsed> parsed;    // The code's own meaning, if the grammar covers it.
  Json params = Json::object();    // Those that the catalogue's functions lack.
  bool is_searched = false;
};

std::vector<Subject> chosen_subjects(const Options& options, const Settings& settings);

}  // namespace ulplab::math
