#include "experiments/judge/causes/candidate.hpp"
#include "experiments/judge/standing.hpp"
#include "lab/parallel.hpp"

namespace ulplab::judge {

Variant Runner::variant_of(const Change& change, Values parameters) const {
  Variant variant = trial_of(change).unchanged();
  change.make(variant, parameters);
  if (limits_range && change.trial == nullptr) limit_range(sample->outline, variant);
  return variant;
}

std::vector<double> Runner::values(const Change& change, Values parameters, bool as_written, Values hidden) {
  Variant variant = variant_of(change, parameters);
  if (as_written && change.trial == nullptr) round_as_written(sample->outline, variant);
  graph::Trial::Run run = trial_of(change).run(variant, limit_);
  work_ += static_cast<u64>(run.work);
  const auto lost = std::ranges::count_if(run.values, [](double value) { return is_nan(value); });
  for (size_t i = 0; change.masks && 8 * lost <= std::ssize(run.values) && i < run.values.size(); ++i) {
    if (is_nan(run.values[i])) run.values[i] = hidden.empty() ? sample->got[i] : hidden[i];
  }
  return std::move(run.values);
}

std::vector<double> Runner::direction(const Change& change) {
  std::vector<double> parameters;
  double step = 1;
  if (const std::optional<Parameter>& own = change.parameter) {
    parameters.resize(own->count, own->kinked ? own->guesses[0] : own->start + own->step);
    step = own->kinked ? 1 : own->step;
  }
  std::vector<double> found = values(change, parameters, false, sample->truth);
  for (size_t i = 0; i < found.size(); ++i) found[i] = (found[i] - sample->truth[i]) / step;
  return found;
}

size_t Runner::in_batches(size_t count, double budget, const std::function<void(size_t)>& visit) const {
  constexpr size_t batch = 16;
  size_t done = 0;
  for (; done < count && work() < budget; done = std::min(count, done + batch))
    parallel_for(std::min(batch, count - done), 1, [&](size_t k) { visit(done + k); });
  return done;
}

// It is the verdict's own test. The replays also vary each parameter within its doubt.
bool passes_under(const Runner& runner, const Candidate& candidate, Values values) {
  const Sample& sample = *runner.sample;
  Replayed errors;
  parallel_for(errors.size(), 1, [&](size_t k) {
    std::vector<double> parameters = candidate.parameters;
    for (size_t j = 0; j < parameters.size(); ++j)
      parameters[j] += candidate.doubts[j] * ((2 * random_fraction(k, j)) - 1);
    std::vector<double>& own = errors.at(k) =
        runner.trial_of(candidate.change)
            .replay(runner.variant_of(candidate.change, parameters), sample.model, k, values);
    for (size_t i = 0; i < own.size(); ++i)
      own[i] = sample.counts(i, candidate.local) ? own[i] : sample.errors.at(k)[i];
  });
  const u64 width = sample.width();
  const Extents shape{sample.size() / width, width};
  const Subject subject{0, Array::of(sample.format, sample.got)};
  const auto truths = Placed<DoubleDouble>::for_host(sample.size());
  std::ranges::transform(values, truths.values().begin(), [](double value) { return DoubleDouble{value}; });
  Standing standing(sample.model, shape, std::nullopt, {shape, sample.size()}, {});
  standing.add(Truth({0, sample.size()}, truths, subject), graph::scatter_of(errors, width));
  return !standing.fails();
}

}  // namespace ulplab::judge
