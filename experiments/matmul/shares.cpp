#include "experiments/matmul/shares.hpp"

#include <cmath>

#include "reference/exact.hpp"

namespace ulplab::matmul {
namespace {

// In double from the screens, or else in long double, whose range holds any sum of products.
template <class T>
struct Errors {
  T total, input, accumulation;
  T given, rounded;  // The two exact values.
  T size, scale;
  T radius;  // Of the accumulation's error.
};

long double size_of(const Operands& operands, size_t index, double least) {
  const auto a = operands.a.row(index / operands.n());
  const auto b = operands.b.row(index % operands.n());
  long double size = magnitude(operands.start(index));
  for (size_t k = 0; k < a.size(); ++k) {
    if (a[k] != 0 && b[k] != 0)
      size += static_cast<long double>(larger(magnitude(a[k]), least)) * larger(magnitude(b[k]), least);
  }
  return size;
}

Errors<long double> exact_errors(size_t index, double got, const Truth& given, const Truth& rounded) {
  const auto difference = [](reference::Exact a, const reference::Exact& b) {
    a.add(b.negated());
    return a.approximate();
  };
  reference::Exact result;
  result.add(got);
  const reference::Exact truth = exact_element(given.operands(), index);
  const reference::Exact taken = exact_element(rounded.operands(), index);
  return {difference(result, truth),
          difference(taken, truth),
          difference(result, taken),
          truth.approximate(),
          taken.approximate(),
          size_of(given.operands(), index, 0),
          size_of(rounded.operands(), index, rounded.least_factor()),
          0};
}

template <class T>
void add_share(Shares& shares, T error, T truth, T size) {
  const auto share = static_cast<double>(error == 0 ? 0 : error / size);
  const int sign = static_cast<int>(truth > 0) - static_cast<int>(truth < 0);
  if (is_finite(share))
    shares.merge(
        {1, magnitude(static_cast<double>(error)), magnitude(share), share * share, share, share * sign});
}

template <class T>
void add_errors(Split& split, size_t index, const Errors<T>& errors, double least_result) {
  add_share(split.total, errors.total, errors.given, errors.size);
  add_share(split.input, errors.input, errors.given, errors.size);
  add_share(split.accumulation, errors.accumulation, errors.rounded, errors.size);
  const T scale = errors.scale + least_result;
  const auto share = static_cast<double>(std::abs(errors.accumulation) / scale);
  if (!is_finite(share)) return;
  split.used.merge({share, index});
  split.ceiling = larger(split.ceiling, share + static_cast<double>(errors.radius / scale));
}

}  // namespace

void Shares::merge(const Shares& other) {
  *this = {count + other.count,      larger(max_abs, other.max_abs),
           larger(most, other.most), squares + other.squares,
           total + other.total,      outward + other.outward};
}

Json Shares::json() const {
  const auto mean = [&](double sum) { return sum / static_cast<double>(count); };
  if (count == 0) return {};
  return {{"max_abs", figure(max_abs)},
          {"max_relative", figure(most)},
          {"rms_relative", figure(std::sqrt(mean(squares)))},
          {"bias", figure(mean(total))},
          {"outward_bias", figure(mean(outward))}};
}

void Split::add(size_t index, double got, const Truth& given, const Truth& rounded, double least_result) {
  if (!is_finite(got)) return;
  const Truth::Known r = given[index];
  const Truth::Known t = rounded[index];
  const Errors<double> errors{
      r.below(got), (t.high - r.high) + (t.low - r.low), t.below(got), r.high, t.high, r.size, t.size,
      t.radius};
  // The screens serve where they give six digits.
  const auto serves = [](const Truth::Known& known, double error) {
    return is_finite(known.radius) &&
           known.radius <= 0x1p-20 * smaller(magnitude(error), magnitude(known.high));
  };
  if (serves(r, errors.total) && serves(t, errors.accumulation)) {
    add_errors(*this, index, errors, least_result);
  } else {
    add_errors(*this, index, exact_errors(index, got, given, rounded), least_result);
  }
}

void Split::merge(const Split& other) {
  total.merge(other.total);
  input.merge(other.input);
  accumulation.merge(other.accumulation);
  used.merge(other.used);
  ceiling = larger(ceiling, other.ceiling);
}

}  // namespace ulplab::matmul
