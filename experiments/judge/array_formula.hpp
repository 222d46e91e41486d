// Formulas over arrays, in the notation that NumPy and C share. docs/references.md has the grammar.
#pragma once

#include <map>

#include "lab/graph/builder.hpp"

namespace ulplab::judge {

using NamedValues = std::map<std::string, graph::Value, std::less<>>;

// In a user's own text, an InputError points at the column, and a name that it leaves out is one too.
graph::Value read_array_formula(std::string_view text, graph::Builder& builder, const NamedValues& names,
                                bool by_user);

}  // namespace ulplab::judge
