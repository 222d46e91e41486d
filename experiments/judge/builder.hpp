// Writes an operation as a program, in ordinary arithmetic on the vectors of one lane.
#pragma once

#include "experiments/judge/recipes.hpp"
#include "experiments/judge/view.hpp"

namespace ulplab::judge {

class Builder;

struct Value {
  Builder* builder;
  int node;
};

Value operator+(Value a, Value b);
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator/(Value a, Value b);
Value exp(Value a);
Value log(Value a);
Value sqrt(Value a);
Value sum(Value a);
Value prefix_sums(Value a);

// The largest element, for a formula in which it cancels. The second gives 0 in place of an infinity.
Value shift(Value a);
Value finite_shift(Value a);

// Where an input's vector or matrix lies, in each lane. The lanes are broadcast to the builder's.
struct Slice {
  const LabelledArray* input;
  View lanes;
  View along;
  View across;
};

class Builder {
 public:
  Builder(const Question& question, Extents lanes);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder() = default;

  Value constant(double value);
  Value vector(const Slice& slice);
  int matrix(const Slice& slice);

  // Element j is 0 in lane i of the last axis if j <= i, and otherwise minus infinity.
  Value causal_mask(size_t length);

  // `inner`: the product does not run along the operation's own axis.
  Value times(Value a, int matrix, bool inner = false);

  Value step(Program::Step step, Value a, std::optional<Value> b = {});

  // A running mean rounds even where no sum does, so sums of this input are not taken to be exact.
  void allow_running_mean(Value input);

  // A formula that an implementation may have in place of the right one.
  void mistake(std::string name, Value root, bool systematic = true);

  // Another that is as honest.
  void alternative(std::string name, Value root);

  std::unique_ptr<Problem> finish(Value root, Extents shape, u64 inner = 1);

 protected:
  void set_lanes(Extents lanes);

 private:
  Value add(Program::Node node);

  const Question* question_;
  Extents lanes_;
  Program program_;
  std::vector<Mistake> mistakes_;
  std::vector<int> roots_{0};
};

// For an operation along the --axis of its first input.
class Along : public Builder {
 public:
  explicit Along(const Question& question);

  [[nodiscard]] Value x() const { return x_; }
  [[nodiscard]] double length() const { return static_cast<double>(along_.size()); }
  Value mean(Value a) { return sum(a) / constant(length()); }

  // An input with the shape of those axes, such as a weight.
  Value beside(const LabelledArray& input);

  // With one result for each lane, or one for each element.
  std::unique_ptr<Problem> reduced(Value root);
  std::unique_ptr<Problem> mapped(Value root);

 private:
  const LabelledArray* input_;
  std::vector<i64> axes_;
  View kept_;
  View along_;
  Value x_{};
};

}  // namespace ulplab::judge
