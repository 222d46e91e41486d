#include "lab/graph/view.hpp"

#include <algorithm>

namespace ulplab::graph {

View View::dense(int node, Extents shape) {
  std::vector<i64> strides(shape.size());
  for (u64 k = shape.size(), stride = 1; k-- > 0; stride *= shape[k]) strides[k] = static_cast<i64>(stride);
  return {node, 0, std::move(shape), std::move(strides)};
}

i64 View::address(u64 index) const {
  i64 at = offset;
  for (size_t k = shape.size(); k-- > 0 && index > 0; index /= shape[k])
    at += static_cast<i64>(index % shape[k]) * strides[k];
  return at;
}

std::pair<i64, i64> View::reach() const {
  std::pair ends(offset, offset);
  for (size_t k = 0; k < shape.size(); ++k)
    (strides[k] < 0 ? ends.first : ends.second) += static_cast<i64>(shape[k] - 1) * strides[k];
  return ends;
}

View View::without(i64 axis) const {
  View rest = *this;
  if (axis < 0) axis += rank();
  rest.shape.erase(rest.shape.begin() + axis);
  rest.strides.erase(rest.strides.begin() + axis);
  return rest;
}

View View::repeated(i64 axis, u64 extent) const {
  View more = *this;
  if (axis < 0) axis += rank() + 1;
  more.shape.insert(more.shape.begin() + axis, extent);
  more.strides.insert(more.strides.begin() + axis, 0);
  return more;
}

View View::moved(i64 axis, i64 to) const {
  if (axis < 0) axis += rank();
  if (to < 0) to += rank();
  View result = without(axis).repeated(to, shape[axis]);
  result.strides[to] = strides[axis];
  return result;
}

std::optional<View> View::broadcast(const Extents& to) const {
  View result = *this;
  while (result.shape.size() > to.size() && result.shape[0] == 1) result = result.without(0);
  if (result.shape.size() > to.size()) return std::nullopt;
  while (result.shape.size() < to.size()) result = result.repeated(0, 1);
  for (size_t k = 0; k < to.size(); ++k) {
    if (result.shape[k] == to[k]) continue;
    if (result.shape[k] != 1) return std::nullopt;
    result.shape[k] = to[k];
    result.strides[k] = 0;
  }
  return result;
}

std::vector<Axis> View::axes() const {
  std::vector<Axis> all(shape.size());
  for (size_t k = 0; k < shape.size(); ++k) all[k] = {shape[k], strides[k]};
  return merged_axes(all);
}

// Each merged axis must be split into some of the new ones.
std::optional<View> View::reshaped(const Extents& to) const {
  if (count_of(to) != size()) return std::nullopt;
  std::vector<Axis> left = axes();
  View result{node, offset, to, std::vector<i64>(to.size())};
  for (size_t k = to.size(); k-- > 0;) {
    if (to[k] == 1) continue;
    Axis& axis = left.back();
    if (axis.extent % to[k] != 0) return std::nullopt;
    result.strides[k] = axis.stride;
    axis = {axis.extent / to[k], axis.stride * static_cast<i64>(to[k])};
    if (axis.extent == 1) left.pop_back();
  }
  return result;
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

}  // namespace ulplab::graph
