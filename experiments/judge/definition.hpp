// An operation as a graph of the question's inputs, with the other formulas that a kernel may have used.
#pragma once

#include "experiments/judge/operation.hpp"
#include "experiments/judge/recipes.hpp"
#include "lab/graph/layers.hpp"

namespace ulplab::judge {

using graph::Axes;
using graph::Kind;
using graph::Value;

class Definition : public graph::Builder {
 public:
  explicit Definition(const Question& question);

  [[nodiscard]] const std::vector<Value>& inputs() const { return inputs_; }
  [[nodiscard]] const Value& x() const { return inputs_[0]; }

  // Of x, as `axis` chooses.
  [[nodiscard]] Axes axes() const;

  // An input that has one value for each place along those axes, such as a norm's weight.
  Value along_axes(size_t input);

  // Its error is `systematic` if it is much the same in any order of summation.
  void mistake(std::string name, const Value& result, bool systematic = true);

  // A formula that is as good as the definition.
  void alternative(std::string name, const Value& result);

  // The steps since the last call come from this line of source, which may be null.
  void attribute(const Json& line) { lines_.resize(so_far().nodes.size(), line); }

  std::unique_ptr<Problem> problem(const Value& result) { return pose({&result, 1}, false); }

  // Of the user's own steps. There a narrow last step rounds even if the output under test is wider.
  std::unique_ptr<Problem> problem_as_written(std::span<const Value> outputs) { return pose(outputs, true); }

 private:
  std::unique_ptr<Problem> pose(std::span<const Value> outputs, bool as_written);

  const Question* question_;
  std::vector<Value> inputs_;
  std::vector<Mistake> mistakes_;
  std::vector<Json> lines_;
};

}  // namespace ulplab::judge
