#include "experiments/judge/view.hpp"

namespace ulplab::judge {

View::View(const Extents& shape) : axes_(shape.size()) {
  i64 stride = 1;
  for (size_t k = shape.size(); k-- > 0; stride *= static_cast<i64>(shape[k])) axes_[k] = {shape[k], stride};
}

Extents View::shape() const {
  Extents shape(axes_.size());
  std::ranges::transform(axes_, shape.begin(), &Axis::extent);
  return shape;
}

View View::take(i64 axis) {
  const auto place = (axis < 0 ? axes_.end() : axes_.begin()) + axis;
  View taken;
  taken.axes_ = {*place};
  axes_.erase(place);
  return taken;
}

View View::then(const View& other) const {
  View both = *this;
  both.axes_.insert(both.axes_.end(), other.axes_.begin(), other.axes_.end());
  return both;
}

std::optional<View> View::broadcast(const Extents& shape) const {
  View result = *this;
  while (result.axes_.size() > shape.size() && result.axes_[0].extent == 1) result.take(0);
  if (result.axes_.size() > shape.size()) return std::nullopt;
  result.axes_.insert(result.axes_.begin(), shape.size() - result.axes_.size(), {1, 0});
  for (size_t k = 0; Axis& axis : result.axes_) {
    if (axis.extent == 1) axis = {shape[k], 0};
    if (axis.extent != shape[k++]) return std::nullopt;
  }
  return result;
}

View View::merged() const {
  View result;
  result.axes_ = merged_axes(axes_);
  return result;
}

std::pair<View, View> View::distinct() const {
  View own = *this;
  for (Axis& axis : own.axes_) axis.extent = axis.stride == 0 ? 1 : axis.extent;
  return {own.merged(), View(own.shape()).broadcast(shape()).value().merged()};
}

std::optional<Extents> common_shape(Extents a, Extents b) {
  if (a.size() < b.size()) a.swap(b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (size_t k = 0; k < a.size(); ++k) {
    if (a[k] != b[k] && a[k] != 1 && b[k] != 1) return std::nullopt;
    a[k] = std::max(a[k], b[k]);
  }
  return a;
}

Extents common_shape(const LabelledArray& a, const View& of_a, const LabelledArray& b, const View& of_b) {
  const std::optional<Extents> shape = common_shape(of_a.shape(), of_b.shape());
  if (!shape) refuse_shapes(a, b, "they do not broadcast together");
  return *shape;
}

}  // namespace ulplab::judge
