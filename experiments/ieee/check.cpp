#include "experiments/ieee/check.hpp"

#include "experiments/math/math.hpp"
#include "experiments/measure/results.hpp"
#include "lab/failure.hpp"
#include "lab/parallel.hpp"
#include "lab/stopwatch.hpp"
#include "reference/function.hpp"

namespace ulplab::ieee {
namespace {

using reference::Depth;

// Every case goes to MPFR. Returns the largest relative error.
double run_cases(const Check& check, const Settings& settings, Row& row) {
  const std::vector<Operands> cases = check.cases(settings.seed);
  const std::vector<u64> results = run(check.probe, cases, settings.device);
  const auto witness = [&](size_t i, Depth depth) {
    std::array<double, 3> values{};
    for (size_t k = 0; k < 3 && check.operands; ++k) values[k] = decode(*check.operands, cases[i][k]);
    const double got = decode(check.format, results[i]);
    Witness found = witness_of(check.truth(values, cases[i], got, depth), got);
    if (check.operands && depth == Depth::figures)
      found.input.assign(values.begin(), values.begin() + check.arity);
    if (!check.operands) found.index = cases[i][0];
    return found;
  };
  std::vector<Outcome> outcomes(cases.size());
  parallel_for(cases.size(), 1024, [&](size_t i) { outcomes[i] = witness(i, Depth::rounding).outcome; });
  Tally tally;
  for (size_t i = 0; i < cases.size(); ++i) tally.add(outcomes[i], i);

  row.count = cases.size();
  row.take_counts(tally);
  const auto example = [&](const Occurrences& seen) {
    return seen.count > 0 ? as_json(witness(seen.first, Depth::figures)) : Json();
  };
  row.details["examples"] = {{"special_mismatch", example(tally.special_mismatches)},
                             {"flushed", example(tally.flushed)},
                             {"wrong_zero_sign", example(tally.wrong_zero_signs)}};
  if (tally.peaks[Measure::ulp].empty()) {
    row.worst = witness(tally.special_mismatches.first, Depth::figures);
    return 0;
  }
  // The errors so far are ceilings. Each that is above the worst yet seen in full is seen in full too.
  const auto worst_by = [&](Measure measure) {
    Witness worst = witness(tally.peaks[measure].index, Depth::figures);
    for (size_t i = 0; i < cases.size(); ++i) {
      if (figures(outcomes[i])[measure] <= figures(worst.outcome)[measure]) continue;
      Witness other = witness(i, Depth::figures);
      if (figures(other.outcome)[measure] > figures(worst.outcome)[measure]) worst = std::move(other);
    }
    return worst;
  };
  row.worst = worst_by(Measure::ulp);
  row.max_ulp = row.max_ulp_upper = row.worst->outcome.ulp;
  const Witness worst_abs = worst_by(Measure::absolute);
  row.max_abs = worst_abs.outcome.absolute;
  row.details["worst_abs"] = as_json(worst_abs);
  const Witness farthest = witness(tally.peaks[Measure::steps].index, Depth::figures);
  if ((farthest.outcome.steps > 0) != (tally.misrounded > 0))
    throw MachineError("the reference contradicts itself, so no figure is given");
  row.max_steps = farthest.outcome.steps;
  row.details["examples"]["misrounded"] = tally.misrounded > 0 ? as_json(farthest) : Json();
  return tally.peaks[Measure::relative].value;
}

void run_sweep(const math::Function& function, const Gpu& gpu, const Settings& settings, Row& row) {
  math::Options options{.exhaustive = true, .binades = false, .throughput = false, .ranges = false};
  if (!function.format.has_nan()) options.range = "-inf:inf";
  const auto engine = math::gpu_engine({math::criteria_of(function), function.expression}, gpu);
  Settings unbounded{.seed = settings.seed};
  unbounded.device = settings.device;
  Row swept = math::row_for(*engine, function, options, unbounded);
  swept.subject = row.subject;
  swept.params = row.params;
  Json examples = swept.details["examples"];
  examples["misrounded"] = swept.misrounded > 0 ? swept.bounds.at(0).details["witness"] : Json();
  swept.details = {{"examples", examples}, {"worst_abs", swept.details["worst_abs"]}};
  row = std::move(swept);
}

}  // namespace

std::vector<BoundCheck> correct_rounding(Rounding rounding) {
  const bool nearest = rounding == Rounding::nearest_even || rounding == Rounding::nearest_away;
  return {{.measure = Measure::steps, .source = "IEEE 754: MPFR's result, bit for bit"},
          {.measure = Measure::ulp,
           .limit = nearest ? 0.5 : 1,
           .source = nearest ? "IEEE 754" : "IEEE 754: under 1, which may be rounded up to 1"}};
}

TrueOperation truth_of(Real function, Format format, Rule rule) {
  return [=](std::array<double, 3> v, Operands /*words*/, double got, Depth depth) {
    return reference::decide({function, v[0], v[1]}, got, format, rule, depth);
  };
}

const char* name_of(Rounding rounding) {
  return std::array{"nearest-even", "nearest-away", "toward-zero", "up", "down"}.at(
      static_cast<size_t>(rounding));
}

const char* suffix_of(Rounding rounding) {
  return std::array{"rn", "rna", "rz", "ru", "rd"}.at(static_cast<size_t>(rounding));
}

std::optional<std::string> reason_to_skip(const Check& check, const Device& device) {
  if (device.emulated) return std::nullopt;
  if (!device.gpu) {
    if (check.probe.host) return std::nullopt;
    return check.probe.flags.empty()
               ? "it needs a GPU, or --device emulate:h100: the host lacks the format, the instruction or "
                 "CUDA's compiler"
               : "it is about NVRTC's options, which apply only on a GPU, or with --device emulate:h100";
  }
  return lacks_architecture(*device.gpu, check.min_architecture);
}

Row row_for(const Check& check, const Settings& settings) {
  Row row{.subject = check.subject,
          .format = check.format,
          .params = check.params,
          .skipped = reason_to_skip(check, settings.device),
          .named = false};
  if (row.skipped) return row;
  const Stopwatch watch;
  double relative = 0;
  if (settings.device.gpu && check.sweep) {
    run_sweep(*check.sweep, *settings.device.gpu, settings, row);
  } else if (check.cases) {
    relative = run_cases(check, settings, row);
  }

  row.bounds = row.worst && (settings.max_ulp || settings.max_abs) ? settings.user_bounds() : check.bounds;
  for (BoundCheck& bound : row.bounds) {
    const ByMeasure<std::optional<double>> observed{{row.max_ulp, row.max_abs, relative, row.max_steps}};
    bound.observed = observed[bound.measure];
    const bool wrong_bits = bound.measure == Measure::steps && bound.limit == 0 && row.wrong_zero_signs > 0;
    const bool open = row.undecided > 0 || (bound.measure == Measure::ulp && row.max_ulp_upper > bound.limit);
    bound.settle(row.special_mismatches > 0 || wrong_bits, open);
  }
  if (check.behaviour) {
    const auto& [expected, if_observed, otherwise] = *check.behaviour;
    const bool observed = row.misrounded + row.special_mismatches > 0;
    row.details["observed"] = observed ? if_observed : otherwise;
    row.bounds.push_back(
        none_of(observed == expected ? 0 : 1, "expected: " + (expected ? if_observed : otherwise)));
  }
  if (check.finish) check.finish(check, settings, row);
  row.seconds = watch.seconds();
  return row;
}

}  // namespace ulplab::ieee
