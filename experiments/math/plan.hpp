// What will be measured for one function.
#pragma once

#include "experiments/math/inputs.hpp"
#include "experiments/math/math.hpp"
#include "experiments/math/search/budget.hpp"

namespace ulplab::math {

// Which inputs a row will have. Making one checks the options against the function.
struct Plan {
  Plan(const Function& function, const Options& options, const Settings& settings);

  std::vector<Bound> bounds;
  std::optional<Domain> landmark;
  std::optional<Point> at;
  std::optional<InputSpace> space;
  std::optional<u64> samples;  // Nothing: all of the space.
  Budget search;               // What follows a sample.
  Json params = Json::object();
};

}  // namespace ulplab::math
