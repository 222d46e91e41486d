// Values of one format, in C order.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "ulplab/detail/value_types.hpp"

namespace ulplab {

// The most values that an array may have.
inline constexpr u64 array_limit = 1ULL << 36;

// The narrowest of f64, f32, f16 and bf16 that holds the format's values.
ULPLAB_HD Format storage_of(Format format) {
  if (format.bits() == 19) return format_of<float>();
  if (format.bits() >= 16) return format;
  return format.has_sign() ? format_of<Half>() : format_of<Brain>();
}

// The one format, or else f32 or f64, whichever holds the values of both.
inline Format common_format(Format a, Format b) {
  if (a == b) return a;
  return a == f64 || b == f64 ? f64 : f32;
}

class Array {
 public:
  // The values are not set, and take no memory until they are.
  Array(Format format, size_t size);

  // In another's memory, which nothing may write.
  Array(Format format, size_t size, const std::shared_ptr<const void>& data);

  Array(Array&&) = default;
  Array& operator=(Array&&) = default;
  ~Array() = default;

  // Rounds the values to the format.
  static Array of(Format format, std::span<const double> values);

  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] size_t value_bytes() const { return static_cast<size_t>(storage_.bits()) / 8; }
  [[nodiscard]] std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(data_.get()), size_ * value_bytes()};
  }

  // T must be the type of storage_of(format()).
  template <class T>
  [[nodiscard]] std::span<T> values() const {
    return {static_cast<T*>(data_.get()), size_};
  }

  // Calls the visitor with a span of the right type.
  template <class Visitor>
  decltype(auto) visit(const Visitor& visitor) const {  // NOLINT(modernize-use-nodiscard): it may be void.
    if (storage_ == f64) return visitor(values<double>());
    if (storage_ == f32) return visitor(values<float>());
    if (storage_ == f16) return visitor(values<Half>());
    return visitor(values<Brain>());
  }

  double operator[](size_t i) const {
    return visit([i](auto values) { return widened(values[i]); });
  }

  // The value must be one of the format's.
  // NOLINTNEXTLINE(readability-make-member-function-const): it changes the values.
  void set(size_t i, double value) {
    visit([&]<class T>(std::span<T> values) { values[i] = narrowed<T>(value); });
  }

  // Has all cores claim its memory, which a copy from a GPU would do a page at a time. The values are lost.
  void claim_memory() const;

  // Whether every value is one of the format's.
  [[nodiscard]] bool holds_only(Format format) const;

  // A copy, rounded to the format.
  [[nodiscard]] Array in(Format format) const;

  // A fingerprint of the values and their order. It is not cryptographic. Those of an array's pieces add up
  // to its own, if each is told the index of its first value.
  [[nodiscard]] u64 hash(u64 first = 0) const;

  // The same, as if every NaN were the one quiet NaN: the bits of a computed NaN differ between devices.
  [[nodiscard]] u64 result_hash() const;

 private:
  Format format_;
  Format storage_;
  size_t size_;
  std::shared_ptr<void> data_;
};

}  // namespace ulplab
