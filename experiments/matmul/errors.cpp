#include "experiments/matmul/errors.hpp"

#include "experiments/matmul/bounds.hpp"
#include "experiments/measure/audit.hpp"
#include "experiments/measure/measure.hpp"

namespace ulplab::matmul {
namespace {

Extended size_of(const Operands& operands, size_t index, double least) {
  const auto a = operands.a.row(index / operands.n());
  const auto b = operands.b.row(index % operands.n());
  Extended size = magnitude(operands.start(index));
  for (size_t k = 0; k < a.size(); ++k) {
    if (a[k] != 0 && b[k] != 0)
      size += static_cast<Extended>(larger(magnitude(a[k]), least)) * larger(magnitude(b[k]), least);
  }
  return size;
}

ElementErrors<Extended> exact_errors(size_t index, double got, const TrueProduct& given,
                                     const TrueProduct& rounded) {
  const auto difference = [](reference::Exact a, const reference::Exact& b) {
    a.add(b.negated());
    return a.approximate();
  };
  reference::Exact result;
  result.add(got);
  const reference::Exact truth = exact_element(given.operands(), index);
  const reference::Exact taken = exact_element(rounded.operands(), index);
  return {difference(result, truth),
          difference(taken, truth),
          difference(result, taken),
          truth.approximate(),
          taken.approximate(),
          size_of(given.operands(), index, 0),
          size_of(rounded.operands(), index, rounded.least_factor()),
          0};
}

Json shares_json(const Shares& shares) {
  const auto mean = [&](double sum) { return sum / static_cast<double>(shares.count); };
  if (shares.count == 0) return {};
  return {{"max_abs", figure(shares.max_abs)},
          {"max_relative", figure(shares.most)},
          {"rms_relative", figure(std::sqrt(mean(shares.squares)))},
          {"bias", figure(mean(shares.total))},
          {"outward_bias", figure(mean(shares.outward))}};
}

// Where the screens are.
Measured pass_over(const Results& results, const Array& got, const TrueProduct& given,
                   const TrueProduct& rounded, double least_result, const Settings& settings,
                   std::vector<ErrorParts>& pieces) {
  const auto decide = [&](u64 i) {
    return exact_element(given.operands(), i)
        .decide(got[i], results.format, reference::Depth::rounding)
        .outcome;
  };
  const auto add_exactly = [&](u64 i, ErrorParts& parts) {
    parts.add(i, exact_errors(i, got[i], given, rounded), least_result);
  };
  const auto settle = [&](std::span<Settled> all) {
    parallel_for(all.size(), 4, [&](size_t k) {
      if (all[k].open) all[k].outcome = decide(all[k].index);
      if (all[k].vague) add_exactly(all[k].index, all[k].parts);
    });
  };
  if (auto found = given.on_gpu() ? gpu_errors(got, {given.elements(), rounded.elements(), least_result},
                                               demands_of(results, settings), settle)
                                  : std::nullopt) {
    Measured measured = conclude(results, std::move(found->tallied));
    measured.median_ulp = found->median_ulp;
    pieces = std::move(found->pieces);
    return measured;
  }
  const Screens screens{given.host_elements(), rounded.host_elements(), least_result};
  pieces.resize((got.size() / piece_size) + 1);
  return measure(results, settings, [&](u64 begin, u64 /*end*/, const auto& loop) {
    ErrorParts own;
    loop(
        results.format, [&](u64 i) { return std::pair<double, DoubleDouble>(got[i], screens.given[i]); },
        decide,
        [&](u64 i, const Outcome& outcome) {
          if (outcome.measured && !screens.add(i, got[i], own)) add_exactly(i, own);
        });
    pieces[begin / piece_size] = own;
  });
}

}  // namespace

void measure_product(const Mode& mode, const Array& got, const TrueProduct& given, const TrueProduct& rounded,
                     const Settings& settings, Row& row) {
  const Operands& operands = given.operands();
  // An audit costs k exact products, so long ones have fewer.
  const Results results{
      .format = mode.result,
      .count = got.size(),
      .got = [&](u64 index) { return got[index]; },
      .decide =
          [&](u64 index, double value, Format format, reference::Depth depth) {
            return exact_element(operands, index).decide(value, format, depth);
          },
      .estimate = [&](u64 index) -> DoubleDouble { return given[index]; },
      .audits = audit_sample(got.size(), settings.seed, std::clamp<u64>((1 << 16) / operands.k(), 1, 32)),
      .median = true,
      .piece_size = piece_size};
  // Each slice may underflow on its own.
  const double least_result =
      mode.result.min_normal() * (mode.method == Method::split ? double{split_count} : 1);
  std::vector<ErrorParts> pieces;
  const Measured measured = pass_over(results, got, given, rounded, least_result, settings, pieces);
  ErrorParts parts;
  for (const ErrorParts& piece : pieces) parts.merge(piece);

  measured.write(row);
  row.details.update({{"median_ulp", figure(measured.median_ulp)},
                      {"total", shares_json(parts.total)},
                      {"input", shares_json(parts.input)},
                      {"accumulation", shares_json(parts.accumulation)},
                      {"confirmed", measured.tallied.confirmed}});
  row.bounds = measured.bounds(settings, row);
  const Limit limit = accumulation_limit(mode, operands.k());
  if (!row.bounds.empty() || limit.share >= 1) return;
  BoundCheck& check = row.bounds.emplace_back(
      BoundCheck{.measure = Measure::accumulation, .limit = limit.share, .source = limit.source});
  if (!parts.used.empty()) {
    check.observed = parts.used.value;
    check.details["index"] = parts.used.index;
  }
  check.settle(row.special_mismatches > 0, parts.ceiling > limit.share);
}

}  // namespace ulplab::matmul
