#pragma once

#include "experiments/compare/compare.hpp"
#include "experiments/judge/judge.hpp"
#include "experiments/lu/lu.hpp"
#include "experiments/matmul/matmul.hpp"
#include "experiments/quantize/quantize.hpp"
#include "experiments/sum/sum.hpp"
#include "tests/support/inputs.hpp"

namespace ulplab {

// The rows of every experiment that takes tensors, on two square ones. Only the second need be finite.
inline Json every_experiment(const Input& a, const Input& b, const Settings& settings) {
  return {
      timeless_rows(
          sum::run({.arrays = {a, b}, .operation = "dot", .algorithms = {"fma", "exact"}}, settings)),
      timeless_rows(sum::run({.arrays = {b}, .operation = "scan", .algorithms = {"kogge-stone"}}, settings)),
      timeless_rows(lu::run({.matrix = b, .strategies = {"partial"}}, settings)),
      timeless_rows(matmul::run({.arrays = {a, b}, .start = b, .modes = {"fma", "h100-bf16"}}, settings)),
      timeless_rows(judge::run({"softmax", {b}, {a}}, settings)),
      timeless_rows(quantize::run({.array = a, .schemes = {"fp8-row", "nvfp4"}, .activations = b}, settings)),
      timeless_rows(compare::run({a}, {b}, {.tolerance = Tolerance{1e-3, 0}}, settings))};
}

}  // namespace ulplab
