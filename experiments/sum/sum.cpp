// From options to problems.
#include "experiments/sum/sum.hpp"

#include <algorithm>

#include "experiments/sum/choices.hpp"
#include "lab/generate.hpp"
#include "lab/random.hpp"

namespace ulplab::sum {
namespace {

Problem given_problem(const Options& options, Operation operation, std::optional<Format> format) {
  Provenance provenance;
  const auto take = [&](size_t k) {
    Input input = options.arrays[k];
    const Format working = working_format(input, format);
    return provenance.take(input, working, input_keys(k));
  };
  Array x = take(0);
  std::optional<Array> y;
  if (options.arrays.size() == 2) y = take(1);
  if (y && y->format() != x.format())
    throw InputError("one array is {} and the other {}; choose the working format with `format`",
                     name_of(x.format()), name_of(y->format()));
  Problem problem(operation, std::move(x), std::move(y));
  problem.provenance = std::move(provenance);
  return problem;
}

struct DataSpec {
  Generator generator;
  u64 n;
  std::optional<double> condition;
};

std::vector<u64> sizes_of(const Options& options) {
  return options.sizes.empty() && options.arrays.empty() ? std::vector<u64>{1 << 20} : options.sizes;
}

std::vector<DataSpec> specs_of(const Options& options) {
  std::vector<DataSpec> specs;
  for (const std::string& name :
       options.generators.empty() ? std::vector<std::string>{"conditioned"} : options.generators) {
    const Generator& generator = choose_from("generator", name, generators);
    if (generator.value == nullptr && options.conditions.empty())
      throw InputError("`gen=conditioned` needs `cond`");
    for (const u64 n : sizes_of(options)) {
      if (generator.value != nullptr) specs.push_back({generator, n, std::nullopt});
      for (const double condition : generator.value == nullptr ? options.conditions : std::vector<double>())
        specs.push_back({generator, n, condition});
      if (specs.size() > problem_limit)
        throw InputError("`gen`, `n` and `cond` make more than the limit of {} inputs", problem_limit);
    }
  }
  if (!options.conditions.empty() &&
      std::ranges::none_of(specs, [](const DataSpec& spec) { return spec.condition.has_value(); }))
    throw InputError("`cond` goes with `gen=conditioned`, or with no `gen`");
  return specs;
}

Problem generate_problem(const DataSpec& spec, Operation operation, Format format, u64 seed) {
  const auto& [generator, n, condition] = spec;
  std::optional<Array> y;
  if (operation == Operation::dot)
    y = condition ? generate_weights(format, n, random_bits(seed, 1))
                  : generate(generator, format, n, random_bits(seed, 1));
  Array x = condition ? generate_conditioned(format, n, *condition, y ? &*y : nullptr, random_bits(seed, 0))
                      : generate(generator, format, n, random_bits(seed, 0));
  Problem problem(operation, std::move(x), std::move(y));
  problem.provenance.params["gen"] = generator.name;
  if (condition) problem.provenance.params["cond"] = *condition;
  problem.provenance.params["hash"] = hash_text(problem.x.hash());
  return problem;
}

}  // namespace

void check(const Options& options, const Settings& settings) {
  const Operation operation = operation_named(options.operation);
  const bool generated = !options.generators.empty() || !options.conditions.empty();
  const size_t wanted = operation == Operation::dot ? 2 : 1;
  if (generated && !options.arrays.empty())
    throw InputError("give an array, or `gen` and `cond`, but not both");
  if (!generated && !options.sizes.empty())
    throw InputError("`n` is the size of generated data, so it needs `gen` or `cond`");
  if (!generated && options.arrays.size() != wanted)
    throw InputError(
        "`op={}` takes {}, and was given {}; an array is a file, or numbers in quotes such as '[1e8, 1, "
        "-1e8]', and `gen` makes one",
        options.operation, wanted == 2 ? "two arrays" : "one array", options.arrays.size());

  if (options.repeat == 0 || options.repeat > run_limit / std::max<u64>(options.shuffle, 1))
    throw InputError("`repeat` times `shuffle` must be from 1 to 1,000,000");
  if (!options.conditions.empty() && operation == Operation::variance)
    throw InputError("`cond` sets the condition number of a sum, which is not that of a variance");
  if (options.shuffle > 0 && operation == Operation::scan)
    throw InputError("`shuffle` cannot go with `op=scan`: a permutation changes the prefixes");
  if (std::ranges::any_of(options.sizes, [](u64 n) { return n > array_limit; }))
    throw InputError("`n` may be at most 2^36");
  if (std::ranges::any_of(options.conditions, [](double c) { return !(c >= 1 && c <= 1e300); }))
    throw InputError("`cond` must be from 1 to 1e300");
  chosen_algorithms(operation, options.algorithms);
  if (generated || settings.format) accumulator_for(settings.format.value_or(f32), options.accumulate);
}

Problem first_problem(const Options& options, const Settings& settings) {
  const Operation operation = operation_named(options.operation);
  check(options, settings);
  if (!options.arrays.empty()) return given_problem(options, operation, settings.format);
  return generate_problem(specs_of(options)[0], operation, settings.format.value_or(f32), settings.seed);
}

Record run(const Options& options, const Settings& settings) {
  const ContextGuard guard(settings);
  check(options, settings);
  const Operation operation = operation_named(options.operation);
  Record record =
      new_record("sum", settings,
                 {{"op", options.operation},
                  {"algo", names_of(chosen_algorithms(operation, options.algorithms))},
                  {"accumulate", options.accumulate ? Json(ulplab::name_of(*options.accumulate)) : Json()},
                  {"gen", options.generators},
                  {"n", sizes_of(options)},
                  {"cond", options.conditions},
                  {"repeat", options.repeat},
                  {"shuffle", options.shuffle}});
  if (!options.arrays.empty()) {
    record.rows = rows_for(first_problem(options, settings), options, settings);
    return record;
  }
  const std::vector<DataSpec> specs = specs_of(options);
  for (size_t i = 0; i < specs.size(); ++i) {
    const Settings part = settings.for_part(i, specs.size());
    part.progress("generating", 0);
    const Problem problem =
        generate_problem(specs[i], operation, settings.format.value_or(f32), settings.seed);
    std::ranges::move(rows_for(problem, options, part), std::back_inserter(record.rows));
  }
  return record;
}

}  // namespace ulplab::sum
