// Sets of inputs that are addressed by index, so that any device can produce any part of one.
#pragma once

#include "lab/random.hpp"

namespace ulplab {

// The bit patterns of a function's arguments. y is 0 for a function of one argument.
struct Point {
  u64 x = 0;
  u64 y = 0;

  bool operator==(const Point&) const = default;
  ULPLAB_HD bool operator<(const Point& other) const { return x != other.x ? x < other.x : y < other.y; }
};

// Consecutive bit patterns.
struct Run {
  u64 first = 0;
  u64 count = 1;

  [[nodiscard]] ULPLAB_HD u64 last() const { return first + count - 1; }
};

// A rectangle of bit patterns: all of it, or a sample of `count` points.
struct Box {
  Run x;
  Run y;
  u64 count = 1;
  u64 key = 0;
  bool sampled = false;

  ULPLAB_HD Point operator[](u64 i) const {
    if (y.count > 1) {
      if (!sampled) return {x.first + (i / y.count), y.first + (i % y.count)};
      return {x.first + (random_bits(key, 2 * i) % x.count),
              y.first + (random_bits(key, (2 * i) + 1) % y.count)};
    }
    if (!sampled) return {x.first + i, y.first};
    // One point from each of `count` equal strata, so the points are distinct and ascend.
    const u64 width = x.count / count;
    const u64 wider = x.count % count;
    const u64 start = (i * width) + smaller(i, wider);
    return {x.first + start + (random_bits(key, i) % (width + static_cast<u64>(i < wider))), y.first};
  }
};

ULPLAB_HD Box single(Point point) { return {.x = {point.x, 1}, .y = {point.y, 1}}; }

// The unit of work: indices [begin, begin + count) of a box.
struct Tile {
  Box box;
  u64 begin = 0;
  u32 count = 1;
  u32 audit = 0;  // The offset at which the screen is checked against MPFR.
  u64 slot = 0;   // How many inputs of the sweep came before its first.

  [[nodiscard]] ULPLAB_HD Tile part(u64 offset, u32 size = 1) const {
    return {box, begin + offset, size, 0, slot + offset};
  }
  [[nodiscard]] ULPLAB_HD Point front() const { return box[begin]; }
};

// The tile that each block of a launch takes.
struct TileOrder {
  u64 first = 0;
  u64 step = 1;

  ULPLAB_HD u32 operator[](u32 block) const { return static_cast<u32>(first + (block * step)); }
};

}  // namespace ulplab
