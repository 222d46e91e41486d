// From one problem to its rows.
#include <mutex>
#include <numeric>

#include "experiments/matmul/bounds.hpp"
#include "experiments/matmul/edges.hpp"
#include "experiments/matmul/errors.hpp"
#include "experiments/matmul/matmul.hpp"
#include "lab/names.hpp"
#include "lab/parallel.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::matmul {
namespace {

// What rounding did to some values.
struct Changes {
  u64 changed = 0;
  u64 overflowed = 0;
  u64 underflowed = 0;  // To zero.
  u64 subnormal = 0;
};

Matrix rounded(const Matrix& matrix, Format format, Changes& changes) {
  Matrix copy(matrix.rows, matrix.columns);
  std::mutex guard;
  parallel_chunks(matrix.all().size(), [&](size_t begin, size_t end) {
    Changes own;
    for (size_t i = begin; i < end; ++i) {
      const double x = matrix.all()[i];
      const double y = copy.all()[i] = round_to(format, x).value;
      own.changed += static_cast<u64>(x != y && !is_nan(x));
      own.overflowed += static_cast<u64>(is_finite(x) && !is_finite(y));
      own.underflowed += static_cast<u64>(x != 0 && y == 0);
      own.subnormal += static_cast<u64>(y != 0 && magnitude(y) < format.min_normal());
    }
    const std::scoped_lock lock(guard);
    changes = {changes.changed + own.changed, changes.overflowed + own.overflowed,
               changes.underflowed + own.underflowed, changes.subnormal + own.subnormal};
  });
  return copy;
}

// The operands as a mode takes them: rounded to nearest, without saturation or scaling.
struct Taken {
  Taken(const Operands& given, const Mode& mode)
      : operands{rounded(given.a, mode.input, factors), rounded(given.b, mode.input, factors), std::nullopt},
        formats{mode.input, mode.result} {
    if (given.c) operands.c = rounded(*given.c, mode.result, start);
  }

  Changes factors;
  Changes start;
  Operands operands;
  std::array<Format, 2> formats;
  std::optional<TrueProduct> truth;
};

Row empty_row(const Problem& problem, const Mode& mode, const Options& options) {
  const Operands& operands = problem.operands;
  Row row{.subject = std::string(mode.name), .format = mode.result, .named = !options.modes.empty()};
  row.params = {
      {"m", operands.m()}, {"n", operands.n()}, {"k", operands.k()}, {"stored", name_of(problem.format)}};
  row.params.update(problem.provenance.params);
  if (mode.method == Method::split) row.params["splits"] = split_count;
  row.details = {{"input_format", name_of(mode.input)}, {"inputs", problem.provenance.inputs}};
  return row;
}

}  // namespace

std::vector<Row> rows_for(const Problem& problem, const Options& options, const Settings& settings) {
  std::vector<Mode> chosen = chosen_modes(options);
  std::vector<Row> rows;
  for (Mode& mode : chosen) {
    mode = working_in(mode, problem.format);
    rows.push_back(empty_row(problem, mode, options));
  }
  // Modes that round the operands alike share one screen of them.
  std::vector<size_t> order(chosen.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](size_t i) { return std::pair(name_of(chosen[i].input), chosen[i].result.bits()); });
  const Operands& operands = problem.operands;
  std::optional<TrueProduct> given;
  std::optional<Taken> taken;
  for (size_t done = 0; const size_t i : order) {
    const Mode& mode = chosen[i];
    Row& row = rows[i];
    settings.progress(mode.name, static_cast<double>(done++) / static_cast<double>(order.size()));
    // A first, tiny product loads what the mode needs, and says whether it can run.
    row.skipped = multiply(mode, edge_cases(mode.input, 1, 0), settings.device).skipped;
    if (row.skipped) continue;
    const Stopwatch watch;
    if (!taken || taken->formats != std::array{mode.input, mode.result}) taken.emplace(operands, mode);
    const Product product = multiply(mode, taken->operands, settings.device);
    row.skipped = product.skipped;
    if (row.skipped) continue;
    if (!given) given.emplace(operands, 0, settings.device);
    const bool same = taken->factors.changed + taken->start.changed == 0 &&
                      (taken->factors.subnormal == 0 || least_factor(mode) == 0);
    if (!same && !taken->truth) taken->truth.emplace(taken->operands, least_factor(mode), settings.device);
    measure_product(mode, product.values, *given, taken->truth ? *taken->truth : *given, settings, row);
    const double flops = 2 * static_cast<double>(product.values.size()) * static_cast<double>(operands.k());
    row.details.update({{"changed", taken->factors.changed},
                        {"overflowed", taken->factors.overflowed},
                        {"underflowed", taken->factors.underflowed},
                        {"result_hash", hash_text(product.values.result_hash())},
                        {"product_seconds", product.seconds},
                        {"tflops", figure(flops / product.seconds / 1e12)}});
    if (operands.c) row.details["c_overflowed"] = taken->start.overflowed;
    row.seconds = watch.seconds();
    if (options.save) options.save(mode.name, product.values, {operands.m(), operands.n(), operands.k()});
  }
  return rows;
}

}  // namespace ulplab::matmul
