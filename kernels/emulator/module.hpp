// The functions and variables of a text of PTX, each still as its tokens.
#pragma once

#include <map>

#include "kernels/emulator/listing.hpp"
#include "kernels/emulator/tokens.hpp"

namespace ulplab::emulator {

// Such as `.local .align 4 .b8 depot[28]`, or `.reg .f32 %f<9>`.
struct Declaration {
  std::string_view space;
  Type type{};
  std::string_view name;
  size_t count = 1;     // Of an array's elements.
  size_t numbered = 0;  // It declares so many registers, whose names end with a number.
  Cursor values;        // Those that it starts with.

  [[nodiscard]] size_t bytes() const { return count * type.width() / 8; }
};

// Those of one statement, or of a list of parameters.
std::vector<Declaration> declarations_of(Cursor text);

// A number, as the bits that it has in the type.
u64 literal(Cursor& text, Type type);

struct Routine {
  Cursor results;
  Cursor parameters;
  Cursor body;
};

struct Module {
  // The tokens must outlive it.
  explicit Module(Cursor text);

  std::map<std::string_view, Routine> routines;
  std::map<std::string_view, Declaration> variables;
};

}  // namespace ulplab::emulator
