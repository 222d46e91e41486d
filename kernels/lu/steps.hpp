// The arithmetic that the host and a GPU share. A functor is called once for each (i, j) of a rectangle,
// in any order.
#pragma once

#include "kernels/lu/strategies.hpp"
#include "lab/numeric/dot2.hpp"

namespace ulplab::lu {

// A square matrix by rows. Whole tiles may be read and written past n; nothing flows back from there,
// since an entry depends only on entries above it and to its left.
template <class T>
struct Square {
  T* data;
  u32 n;
  u32 stride;

  ULPLAB_HD T* operator[](size_t i) const { return data + (i * stride); }
};

// The rows and columns to allocate for a matrix of order n.
constexpr u32 padded(u32 n) { return (((n + panel_width - 1) / panel_width) + 1) * panel_width; }

// A possible pivot. Sizes are compared as bit patterns, so a NaN is the largest and is never passed over.
template <class T>
struct Candidate {
  WordOf<T> size = 0;
  u32 place = ~0U;

  ULPLAB_HD void merge(const Candidate& other) {
    if (other.size > size || (other.size == size && other.place < place)) *this = other;
  }
};

// The rows of one match may be dependent where the whole panel's are not, so a zero pivot is passed over.
template <class T>
ULPLAB_HD T match_multiplier(T entry, T pivot) {
  return pivot == 0 ? 0 : entry / pivot;
}

// Where the row at `place` is after rows k and p are exchanged.
ULPLAB_HD u32 after_swap(u32 place, u32 k, u32 p) {
  if (place == k) return p;
  return place == p ? k : place;
}

template <class T>
struct Rotation {
  T cosine;
  T sine;
};

// One level of a butterfly: indices that differ in the bit `span` are rotated into each other.
template <class T>
struct Rotate {
  Square<T> a;  // A vector is one row.
  const Rotation<T>* rotations;
  u32 span;
  bool columns;
  bool inverse;

  ULPLAB_HD void operator()(size_t i, size_t j) const {
    const size_t index = columns ? j : i;
    if ((index & span) != 0 || index + span >= a.n) return;
    T& first = a[i][j];
    T& second = columns ? a[i][j + span] : a[i + span][j];
    const T cosine = rotations[index].cosine;
    const T sine = inverse ? -rotations[index].sine : rotations[index].sine;
    const T mixed = fused(cosine, first, sine * second);
    second = fused(cosine, second, -(sine * first));
    first = mixed;
  }
};

// b - A x as if in twice the precision, rounded once.
template <class T>
struct Residual {
  Square<const T> a;
  const T* b;
  const T* x;
  T* r;

  ULPLAB_HD void operator()(size_t /*row*/, size_t i) const {
    T sum = b[i];
    T errors = 0;
    for (u32 j = 0; j < a.n; ++j) dot2_step(sum, errors, -a[i][j], x[j]);
    r[i] = sum + errors;
  }
};

// to[i][j] = from[i][j], or from[j][i].
template <class T>
struct Copy {
  Square<const T> from;
  Square<T> to;
  bool transpose = false;

  ULPLAB_HD void operator()(size_t i, size_t j) const { to[i][j] = transpose ? from[j][i] : from[i][j]; }
};

template <class T>
struct Gather {
  const T* from;
  const u32* order;
  T* to;

  ULPLAB_HD void operator()(size_t /*row*/, size_t i) const { to[i] = from[order[i]]; }
};

template <class T>
struct Add {
  const T* previous;
  T* correction;

  ULPLAB_HD void operator()(size_t /*row*/, size_t i) const { correction[i] += previous[i]; }
};

}  // namespace ulplab::lu
