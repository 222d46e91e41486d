// What ptxas may know of a value from the instructions that made it.
#pragma once

#include <functional>

#include "kernels/emulator/listing.hpp"

namespace ulplab::emulator {

// The one instruction that writes a register, or null.
using SourceOf = std::function<const Instruction*(Operand)>;

// That it is not negative. It then drops an abs.
bool may_be_known_positive(Operand value, Format format, const SourceOf& source_of);

// Which way a predicate goes, as x * x < 0 does.
bool may_be_known_test(Operand predicate, const SourceOf& source_of);

}  // namespace ulplab::emulator
