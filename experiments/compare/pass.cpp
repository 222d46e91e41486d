#include "experiments/compare/pass.hpp"

#include <map>

#include "experiments/measure/audit.hpp"
#include "experiments/measure/measure.hpp"
#include "lab/vectors.hpp"
#include "reference/function.hpp"

namespace ulplab::compare {
namespace {

using Values = std::function<double(u64 index)>;

Results results_of(Format format, u64 first, u64 count, const Values& got, const Values& want,
                   const Pass& pass) {
  return {.format = format,
          .count = count,
          .first = first,
          .got = got,
          .decide =
              [want](u64 index, double value, Format in, reference::Depth depth) {
                return reference::decide({Real::identity, want(index)}, value, in, {}, depth);
              },
          .estimate = [want](u64 index) { return DoubleDouble{want(index)}; },
          .audits = pass.audits,
          .exact = true,
          .piece_size = tile_size};
}

void pass_on_gpu(const Tensor& got, const Tensor& want, const Rules& rules, Pass& pass) {
  Tallied tallied = gpu_scan(got, want, rules, pass.scanned);
  if (!pass.scanned.fits) return;
  // The audit and the witnesses ask for each element several times.
  const auto elements = [](const Tensor& tensor) -> Values {
    return [&tensor, known = std::make_shared<std::map<u64, double>>()](u64 index) {
      return known->contains(index) ? (*known)[index] : (*known)[index] = element_of(tensor, index);
    };
  };
  const Results results = results_of(rules.format, 0, got.size(), elements(got), elements(want), pass);
  pass.measured = conclude(results, std::move(tallied));
  for (const Suspects::Entry& entry : pass.scanned.seen.worst.ranked())
    pass.worst.push_back(witness_at(results, entry.index));
  pass.last = element_of(want, want.size() - 1);
}

std::span<const double> widened_part(const Array& array, size_t begin, size_t end,
                                     std::vector<double>& room) {
  room.resize(end - begin);
  array.visit([&](auto values) {
    for (size_t i = begin; i < end; ++i) room[i - begin] = widened(values[i]);
  });
  return room;
}

// The loop is compiled for each common format, with its constants in place.
template <class Loop>
void scan_tile(std::span<const double> got, std::span<const double> want, u64 first, const Rules& rules,
               Seen& seen, const Loop& loop) {
  const double weight = 1 / static_cast<double>(want.size());
  double mean = 0;
  for (const double r : want) mean += is_finite(r) ? magnitude(r) * weight : 0;
  Moments moments;
  for (size_t i = 0; i < want.size(); ++i) moments.add(got[i], want[i]);
  seen.moments.merge(moments);
  const auto in = [&](Format format) {
    loop(
        format, [&](u64 i) { return std::pair(got[i - first], DoubleDouble{want[i - first]}); }, leave_open,
        [&](u64 i, const Outcome& outcome) { see(format, rules, i, want[i - first], mean, outcome, seen); });
  };
  vectorized([&] {
    if (rules.format == f32) return in(f32);
    if (rules.format == f16) return in(f16);
    return rules.format == bf16 ? in(bf16) : in(rules.format);
  });
}

void add_doubt(const Array& got, const Array& want, const Rules& rules, bool excuses, Pass& pass) {
  for (size_t i = 0; i < got.size(); ++i) {
    const double r = want[i];
    if (!is_finite(r) || !is_finite(got[i])) continue;
    const double error = magnitude(got[i] - r) + larger(ulp(f64, r) / 2, f64.min_subnormal());
    const double in_ulp = error / ulp(rules.format, r);
    pass.doubt[Measure::ulp] = larger(pass.doubt[Measure::ulp], in_ulp);
    pass.doubt[Measure::absolute] = larger(pass.doubt[Measure::absolute], error);
    pass.may_be_outside |=
        rules.tolerance && !rules.tolerance->admits(magnitude(r), error) && !(excuses && in_ulp <= 0.5);
  }
}

void pass_on_host(Side& got, Side& want, const Rules& rules, const Settings& settings, Pass& pass) {
  for (Side* side : {&got, &want}) side->input.tensor = on_host(side->input.tensor);
  const u64 size = got.input.tensor.size();
  std::vector<Seen> threads(size > tile_size ? omp_get_max_threads() : 1);
  std::map<u64, Witness> kept;  // Those that may yet be listed, for the arrays themselves are not kept.
  for (u64 first = 0; first < size; first += piece_size) {
    settings.progress(got.input.name, static_cast<double>(first) / static_cast<double>(size));
    const size_t count = std::min<u64>(piece_size, size - first);
    const auto next = [&](Side& side) {
      return side.next ? side.next(count, side.input.reading) : side.input.tensor.values(first, count);
    };
    const Array ys = next(got);
    const Array rs = next(want);
    if (rules.format != ys.format() && !ys.holds_only(rules.format))
      throw InputError(
          "GOT is stored as {} and has values that are not {}; without `format` it is measured as it is",
          name_of(ys.format()), name_of(rules.format));
    pass.scanned.got_hash += ys.hash(first);
    pass.scanned.want_hash += rs.hash(first);
    Signs signs;
    for (const Seen& seen : threads) signs.merge(seen.signs);
    const Results results = results_of(
        rules.format, first, count, [&](u64 i) { return ys[i - first]; },
        [&](u64 i) { return rs[i - first]; }, pass);
    pass.measured.merge(measure(results, settings, [&](u64 begin, u64 end, const auto& loop) {
      thread_local std::array<std::vector<double>, 2> room;
      Seen& seen = threads[omp_get_thread_num()];
      scan_tile(widened_part(ys, begin - first, end - first, room[0]),
                widened_part(rs, begin - first, end - first, room[1]), begin, rules, seen, loop);
      if (signs.needs_planting(rules))
        vectorized([&] {
          for (const double r : room[1]) plant(rules, r, seen);
        });
    }));
    for (size_t i = 1; i < threads.size(); ++i)
      threads[0].worst.merge(std::exchange(threads[i].worst, Seen().worst));
    for (const Suspects::Entry& entry : threads[0].worst.ranked()) {
      if (entry.index >= first) kept[entry.index] = witness_at(results, entry.index);
    }
    if (want.input.reading.lossy) add_doubt(ys, rs, rules, !got.input.reading.guessed, pass);
    pass.last = rs[count - 1];
  }
  for (const Seen& seen : threads) pass.scanned.seen.merge(seen);
  for (const Suspects::Entry& entry : pass.scanned.seen.worst.ranked())
    pass.worst.push_back(kept.at(entry.index));
}

}  // namespace

bool runs_on_gpu(const Side& got, const Side& want, const Settings& settings) {
  const std::optional<Gpu>& gpu = settings.device.gpu;
  return gpu && got.input.tensor.gpu == gpu->index && want.input.tensor.gpu == gpu->index &&
         !want.input.reading.lossy;
}

Pass pass_over(Side& got, Side& want, const Rules& rules, const Settings& settings) {
  Pass pass{.audits = audit_sample(got.input.tensor.size(), settings.seed)};
  const bool on_gpu = runs_on_gpu(got, want, settings);
  if (on_gpu) pass_on_gpu(got.input.tensor, want.input.tensor, rules, pass);
  // The host refuses values that do not fit, and says which.
  if (!on_gpu || !pass.scanned.fits) pass_on_host(got, want, rules, settings, pass);
  return pass;
}

}  // namespace ulplab::compare
