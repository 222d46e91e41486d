// The inputs of a sweep, cut into cells. A cell lies in one binade (in one band of binades, if there are
// two arguments), and wholly inside or wholly outside each domain that the sweep reports on.
#pragma once

#include <span>
#include <vector>

#include "kernels/math/bound.hpp"
#include "lab/box.hpp"

namespace ulplab::math {

// The bit patterns of one argument that share a sign and a binade or band. The zeros, the infinities and
// the NaNs stand apart.
Run binade_of(Format format, int arguments, u64 code);

class InputSpace {
 public:
  // An empty `range` is every bit pattern.
  InputSpace(Format format, int arguments, std::span<const Span> range, std::span<const Domain> domains);

  // How many inputs there are, or 2^64 - 1 if that is fewer.
  [[nodiscard]] u64 size() const;

  [[nodiscard]] std::vector<Box> everything() const;

  // At most `most` combinations of special values and of the ends of the range and the domains.
  [[nodiscard]] std::vector<Box> specials(u64 most) const;

  // `count` inputs: half spread over all exponents, and half over those near 0, where functions are used.
  [[nodiscard]] std::vector<Box> samples(u64 count, u64 key) const;

  // At most `count` inputs around a point, in its cell. As `zoom` goes from 0 to 1 the window shrinks
  // from the whole cell to one that `count` inputs cover.
  [[nodiscard]] Box window(Point centre, double zoom, u64 count, u64 key) const;

 private:
  Format format_;
  int arguments_;
  std::vector<Run> x_;
  std::vector<Run> y_;
  std::vector<double> edges_;
};

// Tiles that are small enough to share out, each with a random offset to audit.
std::vector<Tile> cut_into_tiles(std::span<const Box> boxes, u64 key);

}  // namespace ulplab::math
