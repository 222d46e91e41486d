// The steps that the normalisations share: x / sqrt(mean square + eps) times a weight, plus a bias.
#pragma once

#include "experiments/judge/builder.hpp"

namespace ulplab::judge {

class Normaliser {
 public:
  Normaliser(Along& lane, const Question& question, Value x)
      : lane_(&lane), x_(x), eps_(question.choices["eps"]) {
    if (question.inputs.size() > 1) weight_ = lane.beside(question.inputs[1]);
    if (question.inputs.size() > 2) bias_ = lane.beside(question.inputs[2]);
  }

  Value by(Value mean_square) { return over(sqrt(mean_square + lane_->constant(eps_))); }

  // With the mistakes that can be made of eps.
  std::unique_ptr<Problem> finish(Value mean_square) {
    for (const double other : {1e-5, 1e-6, 0x1p-23, 0.0}) {
      if (other != eps_)
        lane_->mistake(fmt::format("--eps {:.8g}", other), over(sqrt(mean_square + lane_->constant(other))));
    }
    lane_->mistake("eps added after the square root", over(sqrt(mean_square) + lane_->constant(eps_)));
    return lane_->mapped(by(mean_square));
  }

 private:
  [[nodiscard]] Value over(Value divisor) const {
    const Value scaled = weight_ ? x_ / divisor * *weight_ : x_ / divisor;
    return bias_ ? scaled + *bias_ : scaled;
  }

  Along* lane_;
  Value x_;
  double eps_;
  std::optional<Value> weight_;
  std::optional<Value> bias_;
};

}  // namespace ulplab::judge
