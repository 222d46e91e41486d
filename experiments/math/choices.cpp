// The catalogue's functions, by the names that a user gives.
#include <algorithm>

#include "experiments/math/math.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/text.hpp"

namespace ulplab::math {
namespace {

[[noreturn]] void refuse_unknown(const std::string& name) {
  const std::vector<std::string> near = near_names(name, names_of(catalogue()));
  throw InputError("unknown function {}; {}ulplab math --list shows them all", in_quotes(name),
                   near.empty() ? "" : fmt::format("did you mean {}? ", listed(near)));
}

// A name without a format is the function in each format that has it, except that an operator is f32's.
// The name of a function with two results is both.
std::vector<Function> functions_named(const std::string& name, std::optional<Format> format) {
  std::vector<Function> found;
  for (const Function& function : catalogue()) {
    if (function.name == name || function.name == name + ".sin" || function.name == name + ".cos")
      found.push_back(function);
  }
  if (found.empty()) refuse_unknown(name);
  if (!format && found[0].format == f32) format = f32;
  const Function first = found[0];
  std::erase_if(found, [&](const Function& function) { return format && function.format != *format; });
  if (!format || !found.empty()) return found;

  std::vector<std::string> kin;
  for (const Function& other : catalogue()) {
    if (other.meaning == first.meaning && other.format == *format) kin.push_back(other.name);
  }
  throw InputError("{} takes {}, not {}{}", name, name_of(first.format), name_of(*format),
                   kin.empty() ? "" : fmt::format("; in {} there is {}", name_of(*format), listed(kin)));
}

}  // namespace

std::vector<Function> chosen_functions(const Options& options, std::optional<Format> format) {
  std::vector<Function> chosen;
  for (const std::string& name : options.functions) {
    for (const Function& function : functions_named(name, format)) {
      const auto same = [&](const Function& other) {
        return other.name == function.name && other.format == function.format;
      };
      if (std::ranges::none_of(chosen, same)) chosen.push_back(function);
    }
  }
  if (options.functions.empty()) {
    std::ranges::copy_if(catalogue(), std::back_inserter(chosen), [&](const Function& function) {
      return function.format == format.value_or(function.format) &&
             arity(function.meaning) == options.arguments.value_or(arity(function.meaning));
    });
  }
  if (chosen.empty())
    throw InputError(
        "the catalogue has no such functions; it has f64, f32, f16 and bf16, and two arguments only in the "
        "first two");
  return chosen;
}

}  // namespace ulplab::math
