// One way to compute a graph in floating point, sound or faulty, and its very bits.
#pragma once

#include <optional>
#include <string>

#include "kernels/graph/evaluator.hpp"
#include "lab/numeric/unit.hpp"

namespace ulplab::graph {

inline constexpr size_t endless_run = size_t{1} << 40;

// The terms are dealt to `lanes` sums, each of which takes `run` of them in order before the next `lanes`
// sums start. Those sums are then added as `rest` says.
struct Order {
  enum class Rest : unsigned char { serial, neighbours, halves };

  size_t lanes = 1;
  size_t run = endless_run;
  Rest rest = Rest::serial;
};

struct Recipe {
  std::string name;
  bool conforming = false;
  bool systematic = false;  // Its error is much the same in any order, so the size alone is no sign of it.
  bool planted = false;     // A tolerance should catch it.
  const char* kind = "indexing";  // Of its fault, as a cause has it,
  Type format;                    // and the format that it names.
  int formula = 0;                // Which of the operation's: 0 is its definition.
  Order order;
  bool fused = true;
  std::optional<Grid> inputs;
  std::optional<Grid> factors;  // Of a product.
  Grid steps;                   // The result of each step but the last,
  bool eager = false;           // or its type in the reference, if that is narrower.
  Grid accumulator;
  std::optional<matmul::Unit> unit;  // Products go through this model of a tensor core,
  size_t promotion = endless_run;    // whose sum moves to f32 after so many terms.
  std::vector<std::string> gpus;     // That have it.
  bool usual = true;                 // If not, it is only ever named for its very bits.
  bool ruled_out = false;            // The user has forbidden it, so an output may not even be near it.
  std::optional<Grid> result;        // Before it is rounded to the output's format.
  bool flushes = false;              // Inputs and results that are subnormal in their own formats.
  size_t dropped = 0;                // Terms at the end of each sum.
  size_t unwritten = 0;              // Results at the end of each row.
  size_t unwritten_rows = 0;         // The last ones.
};

struct Followed {
  std::vector<double> values;
  bool overflowed = false;  // In some step.
};

// On the host. The recipe's `result`, and what it leaves unwritten, are left to the caller.
Followed follow(const Sources& sources, const Recipe& recipe, Demand demand);

// Within one ULP of binary64, and the same on every machine.
double portable_exp(double x);

}  // namespace ulplab::graph
