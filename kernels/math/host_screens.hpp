// The truths at a run of inputs, on the host.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "kernels/math/scan.hpp"
#include "lab/formula/formula.hpp"

namespace ulplab::math {

// So many inputs stay in the cache, with all that is made of them.
inline constexpr u32 host_chunk = 256;

template <class T>
using Chunk = std::array<T, host_chunk>;

// By fields, for the vector instructions.
struct Enclosures {
  Chunk<double> mid;
  Chunk<double> radius;
  Chunk<int> side;

  Enclosure operator[](u32 i) const { return {mid[i], radius[i], side[i]}; }
  void set(u32 i, Enclosure truth) {
    mid[i] = truth.mid;
    radius[i] = truth.radius;
    side[i] = truth.side;
  }
};

// Any thread may call these. A formula, if there is one, is the truth in place of the criteria's meaning.
template <class Truths>
using HostScreen =
    std::function<void(const Chunk<double>& x, const Chunk<double>& y, u32 count, Truths& truths)>;

HostScreen<Enclosures> host_screen(const Criteria& criteria,
                                   const std::shared_ptr<const Formula>& formula = {});
HostScreen<Chunk<Fine>> fine_host_screen(const Criteria& criteria,
                                         const std::shared_ptr<const Formula>& formula = {});

}  // namespace ulplab::math
