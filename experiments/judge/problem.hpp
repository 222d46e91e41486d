// A reference on given inputs, as the judge sees it: outputs whose truth can be had a part at a time.
#pragma once

#include "experiments/input.hpp"
#include "experiments/judge/causes/written.hpp"
#include "kernels/graph/recipe.hpp"
#include "reference/decision.hpp"

namespace ulplab::judge {

using graph::Fineness;
using graph::Model;
using graph::Recipe;
using graph::Window;

// An output under test.
struct Subject {
  size_t output;
  Array got;
  bool exactly = false;               // Its verdict may turn on any one rounding.
  const std::byte* on_gpu = nullptr;  // The same bytes, if the GPU has them already.
};

struct Piece {
  size_t output;
  Window window;
};

// Pieces that are evaluated together.
using Part = std::vector<Piece>;

// MPFR's judgement of an output's element, if it can reach one. One thread at a time may call it.
using Decider =
    std::function<std::optional<reference::Decision>(u64 index, double got, Format, reference::Depth)>;

// The length of an output's rows: its last extent above 1.
inline u64 width_of(const Extents& shape) {
  u64 width = 1;
  for (const u64 extent : shape) width = extent > 1 ? extent : width;
  return width;
}

// What an output's error may come from.
struct Steps {
  bool products = false;
  bool wide_factors = false;  // Some product has them in f32 or f64.
  bool narrow_factors =
      false;  // Some product may round one, or its terms, to fewer bits, even in a fused kernel.
  bool sums = false;
  bool narrow = false;              // Some step of the reference is narrower than a fused kernel's.
  bool blurs_codes = false;         // Such a step comes before one that quantises.
  bool fp8_sums = false;            // Every product may add up its factors, as stored, in an FP8 unit.
  bool picks = false;               // The output is the place of an extreme among rounded values.
  graph::Type narrowest;            // Of the inputs.
  std::vector<std::string> opaque;  // The names of those that have no error model.
};

class Problem {
 public:
  Problem() = default;
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;
  virtual ~Problem() = default;

  // They cover the outputs, each in ascending order. It refuses work past its limits.
  [[nodiscard]] virtual std::vector<Part> parts(std::span<const size_t> outputs) const = 0;

  // How to begin on a part, for outputs in this format.
  [[nodiscard]] virtual Fineness fineness(const Part& part, Format format) const = 0;

  // Where that is `quick`: the work of `fine`, on the part or on each element by `refined`, in the host's
  // multiply-adds.
  [[nodiscard]] virtual double fine_work(const Part& /*part*/) const { return infinity(); }
  [[nodiscard]] virtual double refining_work(size_t /*output*/) const { return infinity(); }
  [[nodiscard]] virtual std::vector<DoubleDouble> refined(size_t /*output*/,
                                                          std::span<const u64> /*indices*/) const {
    return {};
  }

  // As an Evaluator's.
  virtual std::vector<Placed<DoubleDouble>> enclose(const Part& part, Fineness fineness) = 0;
  virtual std::vector<graph::Scatter> scatter(const Model& model) = 0;

  // In operations of MPFR, for one element. It is infinite if that is too many.
  [[nodiscard]] virtual double decision_cost(size_t output) const = 0;
  [[nodiscard]] virtual Decider decider(size_t output) const = 0;

  [[nodiscard]] virtual Steps steps(size_t output) const = 0;

  // Null if it is no graph.
  [[nodiscard]] virtual const Written* written() const { return nullptr; }

  // The first conforms, and the planted bugs are changes to it. There may be none.
  [[nodiscard]] virtual std::vector<Recipe> recipes(size_t output, Format format,
                                                    const Model& model) const = 0;
  [[nodiscard]] virtual graph::Followed follow(const Recipe& recipe, Piece piece) const = 0;
  [[nodiscard]] virtual double recipe_cost(Piece piece) const = 0;  // In multiply-adds.

  // Of one element, where the operation has a usual one: sum |terms| / |sum|, or that of a matrix.
  [[nodiscard]] virtual std::optional<double> condition(size_t output, u64 index) const = 0;

  // What an output must meet beside its limits. It has the power that they may lack.
  [[nodiscard]] virtual std::optional<BoundCheck> further_check(const Array& /*got*/) const {
    return std::nullopt;
  }

  std::vector<Extents> shapes;    // Of the outputs.
  Json details = Json::object();  // For each row.
  u64 audited = 0;                // Steps that MPFR has checked.
  bool on_gpu = false;
  bool bounds_recipes = true;  // The proven bound holds for every conforming recipe.
  bool signed_zeros = false;   // The sign of a zero result is defined.
  bool singular = false;       // There is no answer.
};

}  // namespace ulplab::judge
