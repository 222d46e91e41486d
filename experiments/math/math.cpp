#include "experiments/math/math.hpp"

#include <algorithm>
#include <future>

#include "experiments/math/plan.hpp"
#include "experiments/math/sampling.hpp"
#include "experiments/math/summary.hpp"
#include "experiments/math/verdict.hpp"
#include "kernels/math/host_subjects.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/stopwatch.hpp"
#include "lab/text.hpp"

namespace ulplab::math {
namespace {

void check(const Options& options) {
  if (options.all && !options.functions.empty()) throw InputError("name functions or give --all, not both");
  if (!options.all && options.functions.empty()) {
    throw InputError(
        "name the functions, as in 'math sinf __sinf', or give --all instead; --list shows them");
  }
  if (options.at && (options.range || options.samples || options.exhaustive)) {
    throw InputError("--at names one input, so it cannot go with --range, --samples or --exhaustive");
  }
  if (options.samples && options.exhaustive) throw InputError("give --samples or --exhaustive, not both");
  if (options.samples && (*options.samples == 0 || *options.samples > input_limit)) {
    throw InputError("--samples must be from 1 to 2^36");
  }
}

[[noreturn]] void refuse_unknown(const std::string& name) {
  std::vector<std::string> names;
  for (const Function& function : catalogue()) names.push_back(function.name);
  const std::vector<std::string> near = near_names(name, names);
  throw InputError("unknown function {}; {}--list shows them all", in_quotes(name),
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

GpuSubject on_gpu(const Function& function, const Options& options) {
  return {criteria_of(function), function.expression, options.flags};
}

std::optional<std::string> reason_to_skip(const Function& function, const Options& options,
                                          const Device& device) {
  if (device.gpu) {
    if (device.gpu->architecture >= function.min_architecture) return std::nullopt;
    return fmt::format("it needs sm_{} or later", function.min_architecture);
  }
  if (!options.flags.empty()) return "--flags are NVRTC's options, which apply only on a GPU";
  if (host_subject(function.name, function.format, arity(function.meaning))) return std::nullopt;
  return "it needs a GPU: the host's libm has no such function";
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

Criteria criteria_of(const Function& function) {
  Criteria criteria{function.format, function.meaning, function.rounding, function.flushes};
  criteria.saturate = function.saturate;
  criteria.argument = function.argument.value_or(function.format);
  for (const Bound& bound : function.bounds) {
    criteria.relative |= bound.measure == Measure::relative;
    criteria.slope = std::max(criteria.slope, bound.slope);
  }
  return criteria;
}

Row measure(Engine& engine, const Function& function, const Options& options, const Settings& settings) {
  const Stopwatch watch;
  const Plan plan(function, options, settings);
  Sweep sweep(engine, criteria_of(function), options.confirm_limit,
              [&](double fraction) { settings.progress(function.name, fraction); });
  if (plan.at) sweep.add(std::array{single(*plan.at)}, settings.seed);
  if (plan.space && plan.samples) sample(sweep, *plan.space, plan.bounds, *plan.samples, settings.seed);
  if (plan.space && !plan.samples) sweep.add(plan.space->everything(), settings.seed);

  Row row{.subject = function.name,
          .format = function.format,
          .params = plan.params,
          .exhaustive = plan.space && !plan.samples};
  const std::vector<Region> regions = regions_of(sweep, plan.landmark);
  row.details["implementation"] =
      settings.device.gpu ? "CUDA " + settings.device.gpu->runtime : "host libm, " + host_libm();
  Json binades = options.binades ? worst_by_binade(sweep) : Json();
  for (const Bound& bound : plan.bounds) {
    if (auto judged = judge(sweep, bound)) row.bounds.push_back(std::move(*judged));
  }
  summarise(sweep, regions, row);
  if (options.binades) row.details["binades"] = std::move(binades);
  row.seconds = watch.seconds();

  if (!options.throughput) return row;
  row.details["calls_per_second"] = throughput(engine, sweep, regions_of(sweep, std::nullopt)[0].tiles);
  for (size_t i = 0; i < row.details["regions"].size(); ++i) {
    row.details["regions"][i]["calls_per_second"] = throughput(engine, sweep, regions[i].tiles);
  }
  return row;
}

Record run(const Options& options, const Settings& settings) {
  check(options);
  const std::optional<Gpu>& gpu = settings.device.gpu;
  Record record = new_record("math", settings);
  std::vector<Function> functions = chosen_functions(options, settings.format);
  std::vector<GpuSubject> subjects;
  for (Function& function : functions) {
    function = under_flags(function, options.flags);
    record.rows.push_back({.subject = function.name,
                           .format = function.format,
                           .params = Plan(function, options, settings).params,
                           .skipped = reason_to_skip(function, options, settings.device),
                           .named = !options.all});
    if (!record.rows.back().skipped) subjects.push_back(on_gpu(function, options));
    if (!gpu) function.bounds.clear();  // They are CUDA's.
  }
  if (gpu) {
    settings.progress("compiling", 0);
    auto started = std::async(std::launch::async, [&] { start_gpu(*gpu); });
    precompile(subjects, gpu->architecture);
    started.get();
  }
  for (size_t i = 0; i < functions.size(); ++i) {
    if (record.rows[i].skipped) continue;
    const Function& function = functions[i];
    const auto engine =
        gpu ? gpu_engine(on_gpu(function, options), *gpu)
            : host_engine(
                  criteria_of(function),
                  host_subject(function.name, function.format, arity(function.meaning)).value_or(nullptr));
    record.rows[i] = measure(*engine, function, options, settings.for_part(i, functions.size()));
  }
  return record;
}

}  // namespace ulplab::math
