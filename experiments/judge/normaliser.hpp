// The steps that the normalisations share: x / sqrt(mean square + eps) times a weight, plus a bias.
#pragma once

#include "experiments/judge/definition.hpp"

namespace ulplab::judge {

class Normaliser {
 public:
  Normaliser(Definition& definition, const Question& question, Value x)
      : definition_(&definition), x_(std::move(x)), eps_(question.choices["eps"]) {
    if (question.inputs.size() > 1) weight_ = definition.along_axes(1);
    if (question.inputs.size() > 2) bias_ = definition.along_axes(2);
  }

  Value by(const Value& mean_square) { return with_eps(mean_square, eps_); }

  // With the mistakes that can be made of eps.
  std::unique_ptr<Problem> problem(const Value& mean_square) {
    for (const double other : {1e-5, 1e-6, 0x1p-23, 0.0}) {
      if (other != eps_)
        definition_->mistake(fmt::format("--eps {:.8g}", other), with_eps(mean_square, other));
    }
    definition_->mistake("eps added after the square root",
                         over(call(Real::sqrt, mean_square) + definition_->constant(eps_)));
    return definition_->problem(by(mean_square));
  }

 private:
  Value with_eps(const Value& mean_square, double eps) {
    return over(call(Real::sqrt, mean_square + definition_->constant(eps)));
  }

  [[nodiscard]] Value over(const Value& divisor) const {
    const Value scaled = weight_ ? x_ / divisor * *weight_ : x_ / divisor;
    return bias_ ? scaled + *bias_ : scaled;
  }

  Definition* definition_;
  Value x_;
  double eps_;
  std::optional<Value> weight_;
  std::optional<Value> bias_;
};

}  // namespace ulplab::judge
