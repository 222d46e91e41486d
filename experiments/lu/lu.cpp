// From options to systems.
#include "experiments/lu/lu.hpp"

#include "experiments/lu/generate.hpp"
#include "kernels/lu/strategies.hpp"
#include "lab/names.hpp"
#include "lab/random.hpp"
#include "lab/text.hpp"

namespace ulplab::lu {
namespace {

void check(const Options& options, const Settings& settings) {
  const bool generated = !options.generators.empty() || !options.conditions.empty();
  if (settings.format && settings.format != f32 && settings.format != f64)
    throw InputError("lu works in f32 or f64, not {}", name_of(*settings.format));
  if (generated && options.matrix) throw InputError("give a matrix, or --gen and --cond, but not both");
  if (!generated && (!options.sizes.empty() || options.trials != 1))
    throw InputError("--n and --trials describe generated matrices, so they need --gen or --cond");
  if (!generated && !options.matrix)
    throw InputError(
        "lu needs a matrix: a file, numbers in quotes such as '[[1e-8, 1], [1, 1]]', or --gen random");
  if (options.matrix && options.rhs) check_standard_input({*options.matrix, *options.rhs});
  if (options.trials == 0) throw InputError("--trials must be at least 1");
  if (options.refine > refinement_limit) throw InputError("--refine may be at most {}", refinement_limit);
  if (std::ranges::any_of(options.conditions, [](double c) { return !(c >= 1 && c <= 1e300); }))
    throw InputError("--cond must be from 1 to 1e300");
  for (const std::string& name : options.strategies) choose_from("strategy", name, strategies);
}

void check_trace(const Options& options, u64 n) {
  if (options.trace && n > trace_limit)
    throw InputError("--trace is for a system of order {} or less, and this has {}", trace_limit, grouped(n));
}

struct Order {
  const Generator* generator;
  Recipe recipe;
  u64 trial;
};

std::vector<Order> orders_of(const Options& options, Format format, u64 seed) {
  std::vector<Order> orders;
  const std::vector<double> unconditioned{1};
  const std::vector<u64> usual_size{options.trace ? 4U : 100U};
  std::vector<std::string> names = options.generators;
  if (names.empty()) names.emplace_back("conditioned");
  if (!options.conditions.empty() && std::ranges::count(names, "conditioned") == 0)
    throw InputError("--cond goes with --gen conditioned, or with no --gen");
  for (const std::string& name : names) {
    const Generator& generator = choose_from("generator", name, generators);
    if (generator.conditioned && options.conditions.empty())
      throw InputError("--gen conditioned needs --cond");
    if (std::ranges::count(orders, &generator, &Order::generator) > 0) continue;
    for (const u64 n : options.sizes.empty() ? usual_size : options.sizes) {
      check_order(n, format);
      check_trace(options, n);
      for (const double condition : generator.conditioned ? options.conditions : unconditioned) {
        for (u64 trial = 1; trial <= (generator.random ? options.trials : 1); ++trial) {
          orders.push_back({&generator, {format, n, random_bits(seed, trial), condition}, trial});
          if (orders.size() > problem_limit)
            throw InputError("--gen, --n, --cond and --trials make more than the limit of {} matrices",
                             problem_limit);
        }
      }
    }
  }
  return orders;
}

System generate_system(const Order& order, const Options& options) {
  Array a = generate(*order.generator, order.recipe);
  Provenance provenance;
  provenance.params["gen"] = order.generator->name;
  if (order.generator->conditioned) provenance.params["cond"] = order.recipe.condition;
  if (order.generator->random) provenance.params["trial"] = order.trial;
  provenance.params["hash"] = hash_text(a);
  return complete_system(std::move(a), order.recipe.n, std::move(provenance), options.rhs, options.reading);
}

void add_rows(const System& system, const Options& options, const Settings& settings, Record& record) {
  const Judge judge(system, settings.seed, settings.for_part(0, 2).progress);
  std::ranges::move(measure(system, judge, options, settings.for_part(1, 2)),
                    std::back_inserter(record.rows));
}

}  // namespace

System last_system(const Options& options, const Settings& settings) {
  check(options, settings);
  if (!options.matrix)
    return generate_system(orders_of(options, settings.format.value_or(f32), settings.seed).back(), options);
  read::Options reading = options.reading;
  reading.format = settings.format;
  System system = read_system(*options.matrix, options.rhs, reading);
  check_trace(options, system.n());
  return system;
}

Record run(const Options& options, const Settings& settings) {
  check(options, settings);
  Record record = new_record("lu", settings);
  if (options.matrix) {
    add_rows(last_system(options, settings), options, settings, record);
    return record;
  }
  const std::vector<Order> orders = orders_of(options, settings.format.value_or(f32), settings.seed);
  if (options.rhs && options.sizes.size() > 1)
    throw InputError("--rhs has one length, so --n can have only one value");
  if (options.rhs) check_standard_input(std::vector(std::min<size_t>(orders.size(), 2), *options.rhs));
  for (size_t i = 0; i < orders.size(); ++i) {
    const Settings part = settings.for_part(i, orders.size());
    part.progress("generating", 0);
    add_rows(generate_system(orders[i], options), options, part, record);
  }
  return record;
}

}  // namespace ulplab::lu
