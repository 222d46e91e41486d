#include "experiments/sum/choices.hpp"

#include <algorithm>

#include "lab/array.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"

namespace ulplab::sum {
namespace {

std::vector<std::string> operation_names() { return {"sum", "mean", "dot", "variance", "scan"}; }

}  // namespace

Operation operation_named(std::string_view name) {
  return static_cast<Operation>(choose("operation", name, operation_names()));
}

std::string name_of(Operation operation) { return operation_names()[static_cast<size_t>(operation)]; }

std::vector<Algorithm> chosen_algorithms(Operation operation, const std::vector<std::string>& names) {
  std::vector<Algorithm> all;
  std::ranges::copy_if(algorithms, std::back_inserter(all), [&](const Algorithm& algorithm) {
    return algorithm.operation == (operation == Operation::mean ? Operation::sum : operation);
  });
  return names == std::vector<std::string>{"all"}
             ? all
             : choose_each(name_of(operation) + " algorithm", names, all);
}

Format accumulator_for(Format format, std::optional<Format> asked) {
  const Format accumulator = asked.value_or(storage_of(format) == format ? format : f32);
  if (storage_of(accumulator) != accumulator)
    throw InputError("`accumulate` takes f64, f32, f16 or bf16: nothing adds in {}",
                     ulplab::name_of(accumulator));
  if (accumulator.fraction_bits < format.fraction_bits || accumulator.emax() < format.emax())
    throw InputError("`accumulate={}` cannot hold every {} value; to round the data, use `format`",
                     ulplab::name_of(accumulator), ulplab::name_of(format));
  return accumulator;
}

}  // namespace ulplab::sum
