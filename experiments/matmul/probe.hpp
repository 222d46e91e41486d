// What a matrix unit does, found by experiment.
#pragma once

#include "experiments/settings.hpp"
#include "kernels/matmul/product.hpp"

namespace ulplab::matmul {

// Gives A B + C in f32. Nothing else is known of it.
using BlackBox = std::function<Array(const Operands&)>;

struct Probed {
  Unit unit;      // The model that would give these answers.
  Json findings;  // The same, with null for what could not be told, and the special cases.
};

Probed probe(const BlackBox& box, Format input);

// The findings, how many edge cases the fitted model gets wrong, and the known models that get none wrong. On
// sm_90 the H100's must be one.
Row probe_row(const Mode& mode, const Settings& settings);

// The side of the product of edge cases: on a GPU it has over 10^7 elements.
inline size_t edge_side(bool gpu) { return gpu ? 3200 : 256; }

}  // namespace ulplab::matmul
