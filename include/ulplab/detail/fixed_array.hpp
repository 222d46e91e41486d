// Device code may call std::array only under --expt-relaxed-constexpr, which the public headers do not ask
// for.
#pragma once

#include <cstddef>

#include "ulplab/detail/portable.hpp"

namespace ulplab {

template <class T, std::size_t Count>
struct FixedArray {
  T elements[Count];  // NOLINT(modernize-avoid-c-arrays)

  template <class Index>
  ULPLAB_HD T& operator[](Index i) {
    return elements[i];
  }
  template <class Index>
  ULPLAB_HD const T& operator[](Index i) const {
    return elements[i];
  }
};

}  // namespace ulplab
