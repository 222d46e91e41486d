// The functions that an expression may call.
#pragma once

#include <functional>

#include "lab/formula/formula.hpp"

namespace ulplab {

struct Builtin {
  size_t arguments;
  std::function<int(Formula&, std::array<int, 3> operands)> build;
};

// `meaning` is that of the catalogue's function of this name, if it has one. Only a `truth` knows the
// activations: in code, `gelu` is the user's own function, and may mean another.
std::optional<Builtin> builtin_named(std::string_view name, std::optional<Real> meaning, bool truth);

}  // namespace ulplab
