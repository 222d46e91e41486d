// The ways of choosing pivots. Whatever the choice, step k of the elimination is
//
//   l[i][k] = a[i][k] / a[k][k],   a[i][j] = fma(-l[i][k], a[k][j], a[i][j])   for i, j > k.
//
// Blocking changes when an entry receives its updates and never their order, so it changes no bit.
#pragma once

#include <array>
#include <string_view>

#include "ulplab/detail/portable.hpp"

namespace ulplab::lu {

// Among pivots of one size the lowest index wins: in the rows' present order, and rows before columns.
enum class Pivoting : unsigned char {
  none,
  partial,     // The largest of the column.
  rook,        // From there along the row, then the column, and so on, while the size grows.
  complete,    // The largest of all that is left.
  tournament,  // A panel's pivots at once, by a binary tree of matches (Grigori, Demmel and Xiang, 2011).
};

struct Strategy {
  std::string_view name;
  Pivoting pivoting;
  bool butterfly = false;  // The system is mixed first.
  bool library = false;    // cuSOLVER, whose order of operations is its own.
};

inline constexpr auto strategies =
    std::to_array<Strategy>({{"none", Pivoting::none},
                             {"partial", Pivoting::partial},
                             {"rook", Pivoting::rook},
                             {"complete", Pivoting::complete},
                             {"tournament", Pivoting::tournament},
                             {.name = "butterfly", .pivoting = Pivoting::none, .butterfly = true},
                             {.name = "cusolver", .pivoting = Pivoting::partial, .library = true}});

// A match runs partial pivoting on a copy of `match_rows` rows of a panel, and its pivot rows go on to the
// next round, in the order chosen. Both numbers are part of the tournament's definition.
inline constexpr u32 panel_width = 64;
inline constexpr u32 match_rows = 2 * panel_width;

// A row's index fits in 15 bits.
inline constexpr u32 order_limit = 1U << 15;

}  // namespace ulplab::lu
