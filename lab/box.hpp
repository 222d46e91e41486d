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

  ULPLAB_HD Point operator[](u64 i) const;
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

// The points of a tile, with its divisions done once.
class Walk {
 public:
  ULPLAB_HD explicit Walk(const Tile& tile)
      : box_(tile.box), begin_(tile.begin), is_run_(!box_.sampled && box_.y.count == 1) {
    if (!box_.sampled || box_.y.count > 1) return;
    width_ = box_.x.count / box_.count;
    wider_ = box_.x.count - (width_ * box_.count);
  }

  // Whether they are consecutive values of x.
  [[nodiscard]] ULPLAB_HD bool is_run() const { return is_run_; }

  ULPLAB_HD Point operator[](u32 offset) const {
    const u64 i = begin_ + offset;
    if (is_run_) return {box_.x.first + i, box_.y.first};
    if (!box_.sampled) return {box_.x.first + (i / box_.y.count), box_.y.first + (i % box_.y.count)};
    if (box_.y.count > 1)
      return {box_.x.first + draw(2 * i, box_.x.count), box_.y.first + draw((2 * i) + 1, box_.y.count)};
    // One point from each of `count` equal strata, so the points are distinct and ascend.
    const u64 start = (i * width_) + smaller(i, wider_);
    return {box_.x.first + start + draw(i, width_ + static_cast<u64>(i < wider_)), box_.y.first};
  }

 private:
  // A search's windows are powers of two, which need no division.
  [[nodiscard]] ULPLAB_HD u64 draw(u64 index, u64 limit) const {
    const u64 bits = random_bits(box_.key, index);
    return (limit & (limit - 1)) == 0 ? bits & (limit - 1) : bits % limit;
  }

  Box box_;
  u64 begin_;
  bool is_run_;
  u64 width_ = 1;
  u64 wider_ = 0;  // So many strata have one more.
};

ULPLAB_HD Point Box::operator[](u64 i) const { return Walk({*this, i})[0]; }

// The tile that each block of a launch takes.
struct TileOrder {
  u64 first = 0;
  u64 step = 1;

  ULPLAB_HD u32 operator[](u32 block) const { return static_cast<u32>(first + (block * step)); }
};

}  // namespace ulplab
