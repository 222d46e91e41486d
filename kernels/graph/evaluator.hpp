// A graph on one device: its truth, and how far rounding can take a kernel from that.
#pragma once

#include <functional>
#include <memory>

#include "kernels/device/placed.hpp"
#include "kernels/graph/step_errors.hpp"
#include "lab/graph/plan.hpp"

namespace ulplab::graph {

enum class Fineness : unsigned char {
  rough,   // No radius for binary64's own errors, which a wider one is to cover.
  quick,   // Products and functions in binary64.
  fine,    // Products, exp and log in double-double.
  finest,  // The other functions too, by the host.
};

// What a graph is evaluated on. All that it refers to must outlive its users.
struct Sources {
  const Graph* graph;
  std::vector<const Array*> inputs;

  // For a function that the device lacks. Any thread may call it. It gives an estimate where it knows no
  // radius.
  DoubleDouble (*call)(Real function, DoubleDouble a, DoubleDouble b, bool finest) = nullptr;

  // Its operands and its result are f64.
  std::function<Array(const Node& node, std::span<const Tensor> operands)> opaque;

  u64 seed = 1;
  u64 memory = 0;  // What it has used before is kept for later, up to so many bytes.

  // For a GPU's evaluator: each input's bytes, if they are there already.
  std::vector<const std::byte*> on_gpu;
};

// Is shown one element of a node, with the elements of each operand from which it was computed.
using Audit = std::function<void(const Node& node, std::span<const std::vector<DoubleDouble>> operands,
                                 DoubleDouble result)>;

// A replay is the graph in binary64, with noise the size of each step's rounding.
inline constexpr size_t replay_count = 12;

// A row of an output is summed up in segments of this many elements.
inline constexpr u64 segment_size = 64;

// The elements of a segment, among rows of this width.
ULPLAB_HD Window segment_at(u64 segment, u64 width) {
  const u64 per_row = (width + segment_size - 1) / segment_size;
  const u64 start = segment % per_row * segment_size;
  return {(segment / per_row * width) + start, smaller(width - start, u64{segment_size})};
}

// For each element of a window, before the rounding to the output's format.
struct Scatter {
  Placed<double> spread;  // The RMS error of the replays. NaN where most of those are not finite.
  Placed<double> bound;   // No kernel of the grade errs by more, short of overflow.

  // For each segment and each replay in turn, the sum of its (error / spread)^2. It may be empty.
  Placed<float> squares;
};

// What it gives is in its own memory, and must not outlive it.
class Evaluator {
 public:
  Evaluator() = default;
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  virtual ~Evaluator() = default;

  // The truth of each demand.
  virtual std::vector<Placed<DoubleDouble>> enclose(std::span<const Demand> demands, Fineness fineness,
                                                    const Audit& audit) = 0;

  // In double-double, some elements of one of the last demands, which is a product of two inputs.
  virtual std::vector<DoubleDouble> products_at(int node, std::span<const u64> addresses) = 0;

  // Of the last demands. A window is whole rows of its `width`, or starts at a segment of one.
  virtual std::vector<Scatter> scatter(const Model& model, std::span<const u64> widths) = 0;
};

std::unique_ptr<Evaluator> host_evaluator(const Sources& sources);

// Nothing if cuBLAS is missing.
std::unique_ptr<Evaluator> gpu_evaluator(const Sources& sources, const Gpu& gpu);

}  // namespace ulplab::graph
