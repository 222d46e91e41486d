// From options to problems.
#include "experiments/sum/sum.hpp"

#include <algorithm>

#include "experiments/provenance.hpp"
#include "experiments/sum/choices.hpp"
#include "experiments/sum/generate.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/random.hpp"

namespace ulplab::sum {
namespace {

void check(const Options& options, Operation operation) {
  const bool generated = !options.generators.empty() || !options.conditions.empty();
  const size_t wanted = operation == Operation::dot ? 2 : 1;
  if (generated && !options.arrays.empty())
    throw InputError("give an array, or --gen and --cond, but not both");
  if (!generated && !options.sizes.empty())
    throw InputError("--n is the size of generated data, so it needs --gen or --cond");
  if (!generated && options.arrays.size() != wanted) {
    throw InputError(
        "--op {} takes {}, and was given {}; an array is a file, or numbers in quotes such as '[1e8, 1, "
        "-1e8]', and --gen makes one",
        options.operation, wanted == 2 ? "two arrays" : "one array", options.arrays.size());
  }
  check_standard_input(options.arrays);
  if (options.repeat == 0 || options.repeat > run_limit / std::max<u64>(options.shuffle, 1)) {
    throw InputError("--repeat times --shuffle must be from 1 to 1,000,000");
  }
  if (!options.conditions.empty() && operation == Operation::variance)
    throw InputError("--cond sets the condition number of a sum, which is not that of a variance");
  if (options.shuffle > 0 && operation == Operation::scan)
    throw InputError("--shuffle cannot go with --op scan: a permutation changes the prefixes");
  if (std::ranges::any_of(options.sizes, [](u64 n) { return n > array_limit; }))
    throw InputError("--n may be at most 2^36");
  if (std::ranges::any_of(options.conditions, [](double c) { return !(c >= 1 && c <= 1e300); }))
    throw InputError("--cond must be from 1 to 1e300");
}

Problem read_problem(const Options& options, Operation operation, std::optional<Format> format) {
  read::Options reading = options.reading;
  reading.format = format;
  std::vector<read::Loaded> arrays;
  Provenance provenance;
  for (const std::string& text : options.arrays) {
    const bool first = arrays.empty();
    provenance.add(text, arrays.emplace_back(read::load(text, reading)), first ? "input" : "input2",
                   first ? "hash" : "hash2");
  }
  if (arrays.front().array.format() != arrays.back().array.format()) {
    throw InputError("one array is {} and the other {}; choose the working format with --format",
                     name_of(arrays[0].array.format()), name_of(arrays[1].array.format()));
  }
  Problem problem(operation, std::move(arrays[0].array),
                  arrays.size() == 2 ? std::optional(std::move(arrays[1].array)) : std::nullopt);
  problem.params = provenance.params;
  problem.inputs = provenance.inputs;
  return problem;
}

struct Recipe {
  Generator generator;
  u64 n;
  std::optional<double> condition;
};

std::vector<Recipe> recipes_of(const Options& options) {
  std::vector<Recipe> recipes;
  for (const std::string& name :
       options.generators.empty() ? std::vector<std::string>{"conditioned"} : options.generators) {
    const Generator& generator = choose_from("generator", name, generators);
    if (generator.value == nullptr && options.conditions.empty())
      throw InputError("--gen conditioned needs --cond");
    for (const u64 n : options.sizes.empty() ? std::vector<u64>{1 << 20} : options.sizes) {
      if (generator.value != nullptr) recipes.push_back({generator, n, std::nullopt});
      for (const double condition : generator.value == nullptr ? options.conditions : std::vector<double>())
        recipes.push_back({generator, n, condition});
      if (recipes.size() > problem_limit)
        throw InputError("--gen, --n and --cond make more than the limit of {} inputs", problem_limit);
    }
  }
  if (!options.conditions.empty() &&
      std::ranges::none_of(recipes, [](const Recipe& recipe) { return recipe.condition.has_value(); })) {
    throw InputError("--cond goes with --gen conditioned, or with no --gen");
  }
  return recipes;
}

Problem generate_problem(const Recipe& recipe, Operation operation, Format format, u64 seed) {
  const auto& [generator, n, condition] = recipe;
  std::optional<Array> y;
  if (operation == Operation::dot)
    y = condition ? generate_weights(format, n, random_bits(seed, 1))
                  : generate(generator, format, n, random_bits(seed, 1));
  Array x = condition ? generate_conditioned(format, n, *condition, y ? &*y : nullptr, random_bits(seed, 0))
                      : generate(generator, format, n, random_bits(seed, 0));
  Problem problem(operation, std::move(x), std::move(y));
  problem.params["gen"] = generator.name;
  if (condition) problem.params["cond"] = *condition;
  problem.params["hash"] = hash_text(problem.x);
  return problem;
}

}  // namespace

Problem first_problem(const Options& options, const Settings& settings) {
  const Operation operation = operation_named(options.operation);
  check(options, operation);
  if (!options.arrays.empty()) return read_problem(options, operation, settings.format);
  return generate_problem(recipes_of(options)[0], operation, settings.format.value_or(f32), settings.seed);
}

Record run(const Options& options, const Settings& settings) {
  const Operation operation = operation_named(options.operation);
  check(options, operation);
  chosen_algorithms(operation, options.algorithms);
  if (options.arrays.empty() || settings.format)
    accumulator_for(settings.format.value_or(f32), options.accumulate);

  Record record = new_record("sum", settings);
  if (!options.arrays.empty()) {
    record.rows = measure(first_problem(options, settings), options, settings);
    return record;
  }
  const std::vector<Recipe> recipes = recipes_of(options);
  for (size_t i = 0; i < recipes.size(); ++i) {
    const Settings part = settings.for_part(i, recipes.size());
    part.progress("generating", 0);
    const Problem problem =
        generate_problem(recipes[i], operation, settings.format.value_or(f32), settings.seed);
    std::ranges::move(measure(problem, options, part), std::back_inserter(record.rows));
  }
  return record;
}

}  // namespace ulplab::sum
