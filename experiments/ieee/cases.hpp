// Operands that are likely to expose a fault, where there are too many to try them all.
#pragma once

#include <vector>

#include "kernels/ieee/probe.hpp"

namespace ulplab::ieee {

// Edge exponents crossed with edge significands, as in Berkeley TestFloat; ties and near-ties of every
// operation; and random patterns.
std::vector<Operands> arithmetic_cases(Format format, int arity, u64 seed);

// The edges of `from`; values of `to`, the ties between them and the neighbours of both; random patterns.
std::vector<Operands> conversion_cases(Format from, Format to, u64 seed);

// Integers below 2^bits: the first 4,096, those around every power of two, ties, and random ones.
std::vector<Operands> integer_cases(int bits, Format to, u64 seed);

// Pairs of values spread evenly over [low, high), with `third` as the last word.
std::vector<Operands> uniform_cases(Format format, double low, double high, u64 third, u64 seed);

// The words of the values, rounded to the format.
Operands words_of(Format format, double x, double y = 0, double z = 0);

}  // namespace ulplab::ieee
