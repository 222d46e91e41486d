#include "experiments/compare/measure.hpp"

#include <map>

#include "experiments/arrays/clusters.hpp"
#include "experiments/arrays/errors.hpp"
#include "experiments/arrays/output.hpp"
#include "kernels/judge/recipe.hpp"
#include "lab/vectors.hpp"
#include "reference/function.hpp"

namespace ulplab::compare {
namespace {

constexpr size_t piece_size = 1 << 21;
constexpr size_t task_size = 1 << 14;
constexpr size_t listed_worst = 10;

struct Pair {
  double got;
  double want;
};

// What one thread has seen.
struct alignas(128) Seen {
  explicit Seen(std::optional<Tolerance> given)
      : errors(given), rounded(given), zeros(given), narrow(given) {}

  Tally tally;
  std::array<u64, histogram_bins> histogram{};
  u64 not_finite = 0;
  u64 broken = 0;  // Outside the tolerance, and not correctly rounded.
  bool zeros_differ = false;
  bool narrow_differs = false;
  Suspects worst{listed_worst, true};
  Suspects suspects{cluster_suspects, false};
  Envelope errors, rounded, zeros, narrow;

  void merge(const Seen& other) {
    tally.merge(other.tally);
    std::ranges::transform(histogram, other.histogram, histogram.begin(), std::plus());
    not_finite += other.not_finite;
    broken += other.broken;
    zeros_differ |= other.zeros_differ;
    narrow_differs |= other.narrow_differs;
    worst.merge(other.worst);
    suspects.merge(other.suspects);
    for (const auto member : {&Seen::errors, &Seen::rounded, &Seen::zeros, &Seen::narrow})
      (this->*member).merge(other.*member);
  }
};

class Scanner {
 public:
  Scanner(Format format, std::optional<Tolerance> tolerance)
      : format_(format), tolerance_(tolerance), narrower_(narrower_than(format)) {}

  // A planted bug that has shown itself, and that the tolerance has caught, needs no more elements.
  void settle_bugs(std::span<const Seen> threads) {
    const auto shown = [&](bool Seen::* differs, Envelope Seen::* errors) {
      return std::ranges::any_of(threads, differs) &&
             (!tolerance_ ||
              std::ranges::any_of(threads, [&](const Seen& seen) { return (seen.*errors).outside() > 0; }));
    };
    planting_ = !shown(&Seen::zeros_differ, &Seen::zeros) ||
                (narrower_ && !shown(&Seen::narrow_differs, &Seen::narrow));
  }

  // The loop is compiled for each common format, with its constants in place.
  void scan(std::span<const double> got, std::span<const double> want, u64 first, Seen& seen) const {
    vectorized([&] {
      if (format_ == f32) {
        measure(f32, got, want, first, seen);
      } else if (format_ == f16) {
        measure(f16, got, want, first, seen);
      } else if (format_ == bf16) {
        measure(bf16, got, want, first, seen);
      } else {
        measure(format_, got, want, first, seen);
      }
    });
    if (planting_) vectorized([&] { plant(want, seen); });
  }

  [[nodiscard]] ToleranceStudy study(const Seen& seen, double last) const {
    ToleranceStudy study{format_, tolerance_, {{"the correctly rounded result", seen.rounded}}};
    for (const Envelope::Point& point : seen.rounded.points())
      study.allowed.add(point.size, honest_margin * ulp(format_, point.size) / 2, point.count);
    if (seen.zeros_differ) study.planted.push_back({"all zeros", seen.zeros});
    if (const double error = absolute_error(format_, 0, last); error > ulp(format_, last)) {
      Envelope dropped = seen.rounded;
      dropped.add(magnitude(last), error);
      study.planted.push_back({"the last result dropped and left at zero", dropped});
    }
    if (narrower_ && seen.narrow_differs)
      study.planted.push_back({fmt::format("the result in {}", narrower_->name), seen.narrow});
    return study;
  }

 private:
  void measure(Format format, std::span<const double> got, std::span<const double> want, u64 first,
               Seen& seen) const {
    // Near a zero any error is many ULP, so a suspect's is counted in those of its neighbours' mean size.
    const double weight = 1 / static_cast<double>(want.size());
    double mean = 0;
    for (const double r : want) mean += is_finite(r) ? magnitude(r) * weight : 0;
    for (size_t i = 0; i < got.size(); ++i) {
      const double y = got[i];
      const double r = want[i];
      const double size = magnitude(r);
      screened(format, y, r, 0, 0, [&](const Outcome& outcome) {
        const double error = outcome.special_mismatch ? infinity() : outcome.absolute;
        if (seen.tally.add(outcome, first + i)) {
          ++seen.histogram[histogram_bin(outcome.ulp)];
          seen.not_finite += static_cast<u64>(!is_finite(y));
        }
        if (outcome.special_mismatch || outcome.steps > 0) {
          seen.worst.add(outcome.special_mismatch ? infinity() : outcome.ulp, first + i);
          seen.suspects.add(outcome.special_mismatch ? infinity() : error / ulp(format, larger(mean, size)),
                            first + i);
          if (tolerance_ && !tolerance_->admits(size, error)) ++seen.broken;
        }
        seen.errors.add(size, error);
        return true;
      });
      if (const double nearest = judge::Grid{format}(r); is_finite(nearest))
        seen.rounded.add(size, magnitude(nearest - r));
    }
  }

  void plant(std::span<const double> want, Seen& seen) const {
    const judge::Grid own{format_};
    const judge::Grid narrow{narrower_ ? narrower_->format : format_};
    for (const double r : want) {
      const double zero = absolute_error(format_, 0, r);
      seen.zeros.add(magnitude(r), zero);
      seen.zeros_differ |= zero > ulp(format_, r);
      const double coarse = absolute_error(format_, own(narrow(r)), r);
      seen.narrow.add(magnitude(r), coarse);
      seen.narrow_differs |= coarse > ulp(format_, r);
    }
  }

  Format format_;
  std::optional<Tolerance> tolerance_;
  std::optional<Narrower> narrower_;
  bool planting_ = true;
};

std::span<const double> widened_part(const Array& array, size_t begin, size_t end,
                                     std::vector<double>& room) {
  room.resize(end - begin);
  array.visit([&](auto values) {
    for (size_t i = begin; i < end; ++i) room[i - begin] = widened(values[i]);
  });
  return room;
}

// The values at each index that may yet be a witness, for the arrays themselves are not kept.
void remember(const Seen& seen, const Array& got, const Array& want, u64 first, std::map<u64, Pair>& kept) {
  std::vector<u64> indices{seen.tally.special_mismatches.first};
  for (const Peak& peak : seen.tally.peaks.values) indices.push_back(peak.index);
  for (const Suspects::Entry& entry : seen.worst.ranked()) indices.push_back(entry.index);
  for (const u64 index : indices) {
    if (index >= first && index - first < got.size()) kept[index] = {got[index - first], want[index - first]};
  }
}

// What the errors could be, at most, against a WANT that lost up to half an ULP of f64 as it was read.
struct Doubt {
  double ulp = 0;
  double absolute = 0;
  bool outside = false;  // Of the tolerance.

  void add(const Array& got, const Array& want, Format format, std::optional<Tolerance> tolerance,
           bool excuses) {
    for (size_t i = 0; i < got.size(); ++i) {
      const double r = want[i];
      if (!is_finite(r) || !is_finite(got[i])) continue;
      const double error = magnitude(got[i] - r) + larger(ulplab::ulp(f64, r) / 2, f64.min_subnormal());
      const double in_ulp = error / ulplab::ulp(format, r);
      ulp = larger(ulp, in_ulp);
      absolute = larger(absolute, error);
      outside |= tolerance && !tolerance->admits(magnitude(r), error) && !(excuses && in_ulp <= 0.5);
    }
  }
};

void set_bounds(const Seen& seen, const Doubt& doubt, std::optional<Tolerance> tolerance,
                const Settings& settings, Row& row) {
  row.bounds = settings.user_bounds();
  for (BoundCheck& check : row.bounds)
    check.observed = check.measure == Measure::ulp ? row.max_ulp : row.max_abs;
  if (tolerance) {
    row.bounds.push_back({.measure = Measure::violations,
                          .source = "--rtol and --atol",
                          .observed = static_cast<double>(seen.broken)});
  }
  if (row.bounds.empty() && row.special_mismatches > 0) {
    row.bounds.push_back({.measure = Measure::violations,
                          .source = "NaN and infinity must match",
                          .observed = static_cast<double>(row.special_mismatches)});
  }
  for (BoundCheck& check : row.bounds) {
    const double ceiling = check.measure == Measure::ulp ? doubt.ulp : doubt.absolute;
    check.settle(row.special_mismatches > 0,
                 check.measure == Measure::violations ? doubt.outside : ceiling > check.limit);
  }
}

}  // namespace

void measure_pair(read::Stream& got, read::Stream& want, const Extents& shape,
                  std::optional<Tolerance> tolerance, const Settings& settings, Row& row) {
  Scanner scanner(row.format, tolerance);
  const u64 size = got.size();
  std::vector<Seen> threads(omp_get_max_threads(), Seen(tolerance));
  std::map<u64, Pair> kept;
  double last = 0;
  Doubt doubt;
  for (u64 first = 0; first < size; first += piece_size) {
    settings.progress(row.subject, static_cast<double>(first) / static_cast<double>(size));
    const size_t count = std::min<u64>(piece_size, size - first);
    const Array ys = got.next(count);
    const Array rs = want.next(count);
    if (row.format != ys.format() && !ys.holds_only(row.format))
      throw InputError(
          "GOT is stored as {} and has values that are not {}; without --format it is measured as it is",
          name_of(ys.format()), name_of(row.format));
    const auto task = [&](size_t begin, size_t end) {
      thread_local std::array<std::vector<double>, 2> room;
      scanner.scan(widened_part(ys, begin, end, room[0]), widened_part(rs, begin, end, room[1]),
                   first + begin, threads[omp_get_thread_num()]);
    };
    parallel_chunks(count, task, task_size);
    for (const Seen& seen : threads) remember(seen, ys, rs, first, kept);
    scanner.settle_bugs(threads);
    if (want.facts().lossy) doubt.add(ys, rs, row.format, tolerance, !got.facts().guessed);
    last = rs[count - 1];
  }
  Seen& seen = threads[0];
  for (size_t i = 1; i < threads.size(); ++i) seen.merge(threads[i]);

  const auto witness = [&](u64 index) {
    const auto [y, r] = kept.at(index);
    reference::Decision decision =
        reference::decide({Real::identity, r}, y, row.format, {}, reference::Depth::figures);
    return Witness{{}, index, y, decision.rounded, std::move(decision.exact), decision.outcome};
  };
  row.count = size;
  row.exhaustive = true;
  take_maxima(seen.tally, witness, row);
  Json worst = Json::array();
  for (const Suspects::Entry& entry : seen.worst.ranked()) {
    worst.push_back(as_json(witness(entry.index)));
    worst.back()["coordinates"] = coordinates_of(entry.index, shape);
  }
  const ToleranceStudy study = scanner.study(seen, last);
  Json tolerances = study.json();
  tolerances.update(study.of_output(seen.errors));
  row.details.update({{"shape", shape},
                      {"histogram", histogram_json(seen.histogram)},
                      {"not_finite", seen.not_finite},
                      {"worst_elements", worst},
                      {"clusters", clusters_json(seen.suspects, shape)},
                      {"tolerance", tolerances}});
  set_bounds(seen, doubt, tolerance, settings, row);
  // To excuse a correctly rounded result is to trust its format.
  if (got.facts().guessed && row.verdict() != Verdict::fail && seen.errors.outside() > 0) {
    throw InputError(
        "GOT is outside the tolerance, but as close to WANT as an {0} can be, and its format is only a "
        "guess; "
        "name it, as with --format {0} or --format f64",
        name_of(row.format));
  }
}

}  // namespace ulplab::compare
