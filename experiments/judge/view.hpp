// Some of an array's axes, as NumPy sees them: each has an extent and a stride.
#pragma once

#include "experiments/judge/operation.hpp"

namespace ulplab::judge {

class View {
 public:
  View() = default;
  explicit View(const Extents& shape);

  [[nodiscard]] Extents shape() const;
  [[nodiscard]] u64 size() const { return count_of(shape()); }

  // Where element i, in C order, lies in the array.
  [[nodiscard]] u64 offset(u64 i) const {
    u64 offset = 0;
    for (size_t k = axes_.size(); k-- > 1; i /= axes_[k].extent)
      offset += i % axes_[k].extent * axes_[k].stride;
    return axes_.empty() ? 0 : offset + (i * axes_[0].stride);
  }

  // Removes an axis, counted from the end if it is negative, and gives it.
  View take(i64 axis);

  // These axes and then the other's.
  [[nodiscard]] View then(const View& other) const;

  // Nothing if NumPy would not broadcast it to the shape.
  [[nodiscard]] std::optional<View> broadcast(const Extents& shape) const;

  // The same elements in the same order, on as few axes as will do.
  [[nodiscard]] View merged() const;

  // Without the repeats that broadcasting made, and the place there of each element of this view.
  [[nodiscard]] std::pair<View, View> distinct() const;

 private:
  std::vector<Axis> axes_;
};

// The shape to which NumPy broadcasts both.
std::optional<Extents> common_shape(Extents a, Extents b);

// The same for two parts of inputs, which are refused if there is none.
Extents common_shape(const LabelledArray& a, const View& of_a, const LabelledArray& b, const View& of_b);

}  // namespace ulplab::judge
