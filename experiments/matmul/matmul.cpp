// From options to problems.
#include "experiments/matmul/matmul.hpp"

#include "experiments/matmul/probe.hpp"

namespace ulplab::matmul {
namespace {

struct ProductSpec {
  std::string generator;
  Sizes sizes;
};

// Given matrices have one, with no generator.
std::vector<ProductSpec> specs_of(const Options& options) {
  const auto or_usual = [](const std::vector<u64>& sizes) {
    return sizes.empty() ? std::vector<u64>{256} : sizes;
  };
  std::vector<ProductSpec> specs(options.generators.empty() ? 1 : 0);
  for (const std::string& generator : options.generators) {
    if (std::ranges::count(specs, generator, &ProductSpec::generator) > 0) continue;
    generate_problem(generator, {1, 1, 1}, f32, 0);  // It refuses an unknown name before any work is done.
    for (const u64 m : or_usual(options.m)) {
      for (const u64 n : or_usual(options.n)) {
        for (const u64 k : or_usual(options.k)) {
          check_sizes({m, n, k});
          specs.push_back({generator, {m, n, k}});
          if (specs.size() > problem_limit)
            throw InputError("`gen`, `m`, `n` and `k` make more than the limit of {} products",
                             problem_limit);
        }
      }
    }
  }
  if (specs.size() > 1 && (options.save || options.start))
    throw InputError("`save` and `c` are for one product, and these options make {}", specs.size());
  return specs;
}

Problem problem_of(const ProductSpec& spec, const Options& options, const Settings& settings) {
  Problem problem =
      options.generators.empty()
          ? given_problem({options.arrays[0], options.arrays[1], options.transpose_a, options.transpose_b,
                           options.k.empty() ? std::nullopt : std::optional(options.k[0])},
                          settings.format)
          : generate_problem(spec.generator, spec.sizes, settings.format.value_or(f32), settings.seed);
  if (options.start) add_start(problem, *options.start);
  return problem;
}

}  // namespace

std::vector<Mode> chosen_modes(const Options& options) {
  std::vector<Mode> chosen = choose_each("mode", options.modes, modes);
  if (options.modes.empty())
    std::erase_if(chosen,
                  [&](const Mode& mode) { return !mode.usual || mode.is_instruction() != options.probe; });
  for (const Mode& mode : chosen) {
    if (options.probe && !mode.is_instruction() && (mode.method != Method::model || mode.result != f32))
      throw InputError("`probe` takes the mma and wgmma modes, and the models that add in f32, not {}",
                       mode.name);
  }
  return chosen;
}

void check(const Options& options, const Settings& settings) {
  const bool generated = !options.generators.empty();
  if (options.probe) {
    if (generated || !options.arrays.empty() || options.start || options.save ||
        options.m.size() + options.n.size() + options.k.size() > 0 || settings.format || settings.max_ulp ||
        settings.max_abs || options.transpose_a || options.transpose_b)
      throw InputError(
          "`probe` makes its own inputs, so it takes only `mode`, `device`, `seed`, `json` and `csv`");
    return;
  }
  if (generated && !options.arrays.empty()) throw InputError("give two matrices, or `gen`, but not both");
  if (generated && (options.transpose_a || options.transpose_b))
    throw InputError(
        "`transpose_a` and `transpose_b` say how files are stored, so they cannot go with `gen`");
  if (!generated && options.arrays.size() != 2)
    throw InputError(
        "matmul needs two matrices: files, or numbers in quotes such as '[[1, 2], [3, 4]]'; or `gen=normal`, "
        "or `probe`");
  if (!generated && (!options.m.empty() || !options.n.empty() || options.k.size() > 1))
    throw InputError("`m`, `n` and a range of `k` describe generated matrices, so they need `gen`");
  chosen_modes(options);
}

Problem first_problem(const Options& options, const Settings& settings) {
  check(options, settings);
  return problem_of(specs_of(options)[0], options, settings);
}

Record run(const Options& options, const Settings& settings) {
  const ContextGuard guard(settings);
  check(options, settings);
  const std::vector<Mode> chosen = chosen_modes(options);
  Record record = new_record("matmul", settings,
                             {{"mode", names_of(chosen)},
                              {"gen", options.generators},
                              {"m", options.m},
                              {"n", options.n},
                              {"k", options.k},
                              {"transpose_a", options.transpose_a},
                              {"transpose_b", options.transpose_b},
                              {"probe", options.probe}});
  if (options.probe) {
    for (const Mode& mode : chosen) {
      settings.progress(mode.name,
                        static_cast<double>(record.rows.size()) / static_cast<double>(chosen.size()));
      record.rows.push_back(probe_row(mode, settings));
      record.rows.back().named = !options.modes.empty() || !settings.device.gpu;
    }
    return record;
  }
  const std::vector<ProductSpec> specs = specs_of(options);
  for (size_t i = 0; i < specs.size(); ++i)
    std::ranges::move(
        rows_for(problem_of(specs[i], options, settings), options, settings.for_part(i, specs.size())),
        std::back_inserter(record.rows));
  return record;
}

}  // namespace ulplab::matmul
