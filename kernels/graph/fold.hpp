// Reductions and scans along rows, in runs that do not depend on the device. A fold has:
//   Partial                     what it knows of some terms, which is nothing at first
//   over(row, begin, end)       that of a run
//   merge(partial, later)       static
//   finish(partial, index)      the result at that index of the window
//   add(partial, row, i)        for a scan
#pragma once

#include "kernels/graph/workspace.hpp"

namespace ulplab::graph {

inline constexpr size_t fold_run = 64;

// A term costs about as much as this many multiply-adds.
inline constexpr size_t term_cost = 16;

template <class Fold>
ULPLAB_HD typename Fold::Partial term_by_term(const Fold& fold, size_t row, size_t begin, size_t end) {
  typename Fold::Partial partial{};
  for (size_t i = begin; i < end; ++i) fold.add(partial, row, i);
  return partial;
}

// The partials of each row's runs.
template <class Partial>
struct Runs {
  Partial* partials;
  size_t terms;
  size_t size;

  [[nodiscard]] ULPLAB_HD size_t count() const { return pieces_of(terms, size); }
  [[nodiscard]] ULPLAB_HD size_t end_of(size_t run) const { return smaller(terms, (run + 1) * size); }
  ULPLAB_HD Partial& operator()(size_t row, size_t run) const { return partials[(row * count()) + run]; }

  // Once they have been scanned.
  [[nodiscard]] ULPLAB_HD Partial before(size_t row, size_t run) const {
    return run > 0 ? (*this)(row, run - 1) : Partial{};
  }
};

// Neighbouring threads take neighbouring rows, which in a product share a factor.
template <class Fold>
struct FoldTerms {
  Fold fold;
  Runs<typename Fold::Partial> to;
  ULPLAB_HD void operator()(size_t run, size_t line) const {
    to(line, run) = fold.over(line, run * to.size, to.end_of(run));
  }
};

// With `prefixes`, it leaves each partial merged with all before it.
template <class Fold>
struct FoldPartials {
  typename Fold::Partial* from;
  Runs<typename Fold::Partial> runs;
  bool prefixes;

  ULPLAB_HD void operator()(size_t row, size_t run) const {
    typename Fold::Partial partial = runs.before(row, prefixes ? run : 0);
    for (size_t i = run * runs.size; i < runs.end_of(run); ++i) {
      Fold::merge(partial, from[(row * runs.terms) + i]);
      if (prefixes) from[(row * runs.terms) + i] = partial;
    }
    if (!prefixes) runs(row, run) = partial;
  }
};

template <class Fold, class N>
struct FinishFold {
  Fold fold;
  const typename Fold::Partial* from;
  N* to;
  ULPLAB_HD void operator()(size_t /*row*/, size_t index) const {
    to[index] = fold.finish(from[index], index);
  }
};

template <class Fold, class N>
struct ScanTerms {
  Fold fold;
  Runs<typename Fold::Partial> runs;
  N* to;

  ULPLAB_HD void operator()(size_t row, size_t run) const {
    typename Fold::Partial partial = runs.before(row, run);
    for (size_t i = run * runs.size; i < runs.end_of(run); ++i) {
      fold.add(partial, row, i);
      to[(row * runs.terms) + i] = fold.finish(partial, (row * runs.terms) + i);
    }
  }
};

// Gives each row's total, and with `prefixes` scans the partials in place.
template <class Fold, Machine M, class Partial>
Lease<Partial> merged(Workspace<M>& workspace, Lease<Partial> from, size_t rows, size_t count,
                      bool prefixes) {
  if (count == 1) return from;
  const Lease<Partial> next = workspace.template take<Partial>(rows * pieces_of(count, fold_run));
  const Runs<Partial> runs{next.get(), count, fold_run};
  M::each(rows, runs.count(), fold_run * term_cost, FoldPartials<Fold>{from.get(), runs, false});
  Lease<Partial> totals = merged<Fold>(workspace, next, rows, runs.count(), prefixes);
  if (prefixes) M::each(rows, runs.count(), fold_run * term_cost, FoldPartials<Fold>{from.get(), runs, true});
  return totals;
}

struct FoldShape {
  size_t rows;
  size_t terms;
  size_t run = fold_run;
};

template <bool Scans, Machine M, class Fold, class N>
void fold_rows(Workspace<M>& workspace, const Fold& fold, FoldShape shape, N* to) {
  using Partial = typename Fold::Partial;
  const Lease<Partial> partials =
      workspace.template take<Partial>(shape.rows * pieces_of(shape.terms, shape.run));
  const Runs<Partial> runs{partials.get(), shape.terms, shape.run};
  const size_t cost = std::min(shape.terms, shape.run) * term_cost;
  M::each(runs.count(), shape.rows, cost, FoldTerms<Fold>{fold, runs});
  const Lease<Partial> totals = merged<Fold>(workspace, partials, shape.rows, runs.count(), Scans);
  if constexpr (Scans) {
    M::each(shape.rows, runs.count(), cost, ScanTerms<Fold, N>{fold, runs, to});
  } else {
    M::each(1, shape.rows, term_cost, FinishFold<Fold, N>{fold, totals.get(), to});
  }
}

}  // namespace ulplab::graph
