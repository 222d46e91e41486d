// From one problem to its rows.
#include "experiments/sum/choices.hpp"
#include "experiments/sum/runs.hpp"
#include "experiments/sum/sum.hpp"
#include "lab/generate.hpp"
#include "lab/names.hpp"
#include "lab/random.hpp"

namespace ulplab::sum {
namespace {

// A problem's arrays in one order and in the accumulator's format, on the device.
class Arrangement {
 public:
  Arrangement(const Problem& problem, Format accumulator, std::optional<u64> permutation,
              const Device& device) {
    if (problem.x.size() == 0) return;
    const auto arranged = [&](const Array* values, std::optional<Array>& copy) {
      if (values != nullptr && permutation) values = &*(copy = shuffled(*values, *permutation));
      if (values != nullptr && storage_of(values->format()) != accumulator)
        values = &*(copy = values->in(accumulator));
      return values;
    };
    const Array& x = *arranged(&problem.x, x_);
    const Array* y = arranged(problem.second(), y_);
    reducer_ = device.gpu ? gpu_reducer(x, y, *device.gpu) : host_reducer(x, y);
  }

  // The sum of nothing is +0 in any order.
  Reduced run(const Algorithm& algorithm, bool timed) {
    return reducer_ ? reducer_->run(algorithm, timed) : Reduced{};
  }

 private:
  std::optional<Array> x_;
  std::optional<Array> y_;
  std::unique_ptr<Reducer> reducer_;
};

Row empty_row(const Problem& problem, const Algorithm& algorithm, Format accumulator,
              const Options& options) {
  Row row{.subject = std::string(algorithm.name),
          .format = problem.x.format(),
          .named = !options.algorithms.empty()};
  row.params = {{"op", name_of(problem.operation)}, {"n", problem.x.size()}};
  row.params.update(problem.provenance.params);
  if (accumulator != row.format) row.params["accumulate"] = ulplab::name_of(accumulator);
  if (algorithm.has_runs()) row.params["run"] = run_length;
  if (options.repeat > 1) row.params["repeat"] = options.repeat;
  if (options.shuffle > 0) row.params["shuffle"] = options.shuffle;
  row.details = {{"condition", figure(problem.condition)},
                 {"finite", problem.finite},
                 {"inputs", problem.provenance.inputs}};
  return row;
}

}  // namespace

std::vector<Row> rows_for(const Problem& problem, const Options& options, const Settings& settings) {
  const Format accumulator = accumulator_for(problem.x.format(), options.accumulate);
  const std::vector<Algorithm> chosen = chosen_algorithms(problem.operation, options.algorithms);
  std::vector<Row> rows;
  std::vector<Runs> runs;
  for (const Algorithm& algorithm : chosen) {
    rows.push_back(empty_row(problem, algorithm, accumulator, options));
    if (algorithm.gpu_only() && !settings.device.gpu) rows.back().skipped = "it needs a GPU";
    runs.emplace_back(problem, algorithm, accumulator);
  }

  const u64 orders = std::max<u64>(options.shuffle, 1);
  for (u64 order = 0; order < orders; ++order) {
    const auto permutation =
        options.shuffle > 0 ? std::optional(random_bits(~settings.seed, order)) : std::nullopt;
    Arrangement arrangement(problem, accumulator, permutation, settings.device);
    for (size_t a = 0; a < chosen.size(); ++a) {
      for (u64 run = 0; run < options.repeat && !rows[a].skipped; ++run) {
        const u64 done = (((order * chosen.size()) + a) * options.repeat) + run;
        settings.progress(chosen[a].name, static_cast<double>(done) /
                                              static_cast<double>(orders * chosen.size() * options.repeat));
        const bool first = order == 0 && run == 0;
        const Reduced reduced = arrangement.run(chosen[a], first);
        if (first) rows[a].seconds = reduced.seconds;
        runs[a].add(reduced);
      }
    }
  }
  for (size_t a = 0; a < chosen.size(); ++a) {
    if (rows[a].skipped) continue;
    runs[a].finish(settings, rows[a]);
    rows[a].exhaustive = options.shuffle == 0 && !chosen[a].gpu_only();
  }
  return rows;
}

}  // namespace ulplab::sum
