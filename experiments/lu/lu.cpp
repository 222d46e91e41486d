// From options to systems.
#include "experiments/lu/lu.hpp"

#include "experiments/lu/generate.hpp"
#include "kernels/lu/strategies.hpp"
#include "lab/random.hpp"

namespace ulplab::lu {
namespace {

void check_trace(const Options& options, u64 n) {
  if (options.trace && n > trace_limit)
    throw InputError("`trace` is for a system of order {} or less, and this has {}", trace_limit, grouped(n));
}

struct SystemSpec {
  const MatrixGenerator* generator;
  MatrixSpec spec;
  u64 trial;
};

std::vector<u64> sizes_of(const Options& options) {
  if (!options.sizes.empty() || options.matrix) return options.sizes;
  return {options.trace ? 4U : 100U};
}

std::vector<SystemSpec> specs_of(const Options& options, Format format, u64 seed) {
  std::vector<SystemSpec> specs;
  const std::vector<double> unconditioned{1};

  std::vector<std::string> names = options.generators;
  if (names.empty()) names.emplace_back("conditioned");
  if (!options.conditions.empty() && std::ranges::count(names, "conditioned") == 0)
    throw InputError("`cond` goes with `gen=conditioned`, or with no `gen`");
  for (const std::string& name : names) {
    const MatrixGenerator& generator = choose_from("generator", name, matrix_generators);
    if (generator.conditioned && options.conditions.empty())
      throw InputError("`gen=conditioned` needs `cond`");
    if (std::ranges::count(specs, &generator, &SystemSpec::generator) > 0) continue;
    for (const u64 n : sizes_of(options)) {
      check_order(n, format);
      check_trace(options, n);
      for (const double condition : generator.conditioned ? options.conditions : unconditioned) {
        for (u64 trial = 1; trial <= (generator.random ? options.trials : 1); ++trial) {
          specs.push_back({&generator, {format, n, random_bits(seed, trial), condition}, trial});
          if (specs.size() > problem_limit)
            throw InputError("`gen`, `n`, `cond` and `trials` make more than the limit of {} matrices",
                             problem_limit);
        }
      }
    }
  }
  return specs;
}

System generate_system(const SystemSpec& wanted, const Options& options) {
  Array a = generate(*wanted.generator, wanted.spec);
  Provenance provenance;
  provenance.params["gen"] = wanted.generator->name;
  if (wanted.generator->conditioned) provenance.params["cond"] = wanted.spec.condition;
  if (wanted.generator->random) provenance.params["trial"] = wanted.trial;
  provenance.params["hash"] = hash_text(a.hash());
  return complete_system(std::move(a), wanted.spec.n, std::move(provenance), options.rhs);
}

}  // namespace

void check(const Options& options, const Settings& settings) {
  const bool generated = !options.generators.empty() || !options.conditions.empty();
  if (settings.format && settings.format != f32 && settings.format != f64)
    throw InputError("lu works in f32 or f64, not {}", name_of(*settings.format));
  if (generated && options.matrix) throw InputError("give a matrix, or `gen` and `cond`, but not both");
  if (!generated && (!options.sizes.empty() || options.trials != 1))
    throw InputError("`n` and `trials` describe generated matrices, so they need `gen` or `cond`");
  if (!generated && !options.matrix)
    throw InputError(
        "lu needs a matrix: a file, numbers in quotes such as '[[1e-8, 1], [1, 1]]', or `gen=random`");
  if (options.trials == 0) throw InputError("`trials` must be at least 1");
  if (options.refine > refinement_limit) throw InputError("`refine` may be at most {}", refinement_limit);
  if (std::ranges::any_of(options.conditions, [](double c) { return !(c >= 1 && c <= 1e300); }))
    throw InputError("`cond` must be from 1 to 1e300");
  for (const std::string& name : options.strategies) choose_from("strategy", name, strategies);
}

System last_system(const Options& options, const Settings& settings) {
  check(options, settings);
  if (!options.matrix)
    return generate_system(specs_of(options, settings.format.value_or(f32), settings.seed).back(), options);
  System system = given_system(*options.matrix, options.rhs, settings.format);
  check_trace(options, system.n());
  return system;
}

Record run(const Options& options, const Settings& settings) {
  const ContextGuard guard(settings);
  check(options, settings);
  Record record = new_record("lu", settings,
                             {{"pivot", names_of(choose_each("strategy", options.strategies, strategies))},
                              {"gen", options.generators},
                              {"n", sizes_of(options)},
                              {"cond", options.conditions},
                              {"trials", options.trials},
                              {"refine", options.refine},
                              {"trace", options.trace}});
  const auto solve = [&](const System& system, const Settings& part) {
    add_rows(TrueSolution(system, part.seed, part.for_part(0, 2).progress), options, part.for_part(1, 2),
             record);
  };
  if (options.matrix) {
    solve(last_system(options, settings), settings);
    return record;
  }
  const std::vector<SystemSpec> specs = specs_of(options, settings.format.value_or(f32), settings.seed);
  if (options.rhs && options.sizes.size() > 1)
    throw InputError("`rhs` has one length, so `n` can have only one value");

  for (size_t i = 0; i < specs.size(); ++i) {
    const Settings part = settings.for_part(i, specs.size());
    part.progress("generating", 0);
    solve(generate_system(specs[i], options), part);
  }
  return record;
}

}  // namespace ulplab::lu
