#include "experiments/quantize/products.hpp"

#include "experiments/matmul/problem.hpp"
#include "experiments/measure/distance.hpp"

namespace ulplab::quantize {
namespace {

matmul::Operands room_for(const Tensor& activations, const Tensor& weights) {
  if (weights.shape.size() != 2 || activations.shape.empty() ||
      activations.shape.back() != weights.shape[1] || activations.size() == 0) {
    const bool fits_turned = weights.shape.size() == 2 && !activations.shape.empty() &&
                             activations.shape.back() == weights.shape[0];
    throw InputError("the shapes do not fit: the weights are {} and `activations` is {}; {}",
                     shape_text(weights.shape), shape_text(activations.shape),
                     worded(fits_turned ? "with `transpose` the other way they would"
                                        : "the weights are a matrix with rows as long as theirs"));
  }
  const u64 k = weights.shape[1];
  matmul::check_sizes({activations.size() / k, weights.shape[0], k});
  return {{activations.size() / k, k}, {weights.shape[0], k}, std::nullopt};
}

}  // namespace

LayerProduct::LayerProduct(const Tensor& activations, const Tensor& weights, const Device& device)
    : device_(device),
      activations_(on_host(activations).values().in(f64)),
      operands_(room_for(activations, weights)),
      exact_(f64, 0) {
  survey_ = survey_of(activations, device);
  std::ranges::copy(activations_.values<double>(), operands_.a.all().begin());
  operands_.b.values = on_host(weights).values().in(f64);
  exact_ = product();
}

Array LayerProduct::product() const {
  return multiply(working_in(matmul::modes[0], f64), operands_, device_).values;
}

Json LayerProduct::errors(const Scheme& scheme, ScaleRule rule) {
  std::ranges::copy(activations_.values<double>(), operands_.a.all().begin());
  const Json alone = relative_distance(product(), exact_);
  // No token shares a scale with the next, unless all do.
  Scheme by_token = scheme;
  by_token.rows = std::min<u64>(scheme.rows, 1);
  survey_->choose(by_token);
  survey_->measure(survey_->quantizer_for(by_token, rule), operands_.a.all());
  return {{"weights", alone}, {"both", relative_distance(product(), exact_)}};
}

}  // namespace ulplab::quantize
