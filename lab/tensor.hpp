// A read-only view of someone's values, laid out as in DLPack.
#pragma once

#include <cstring>
#include <optional>
#include <string>

#include "lab/array.hpp"

namespace ulplab {

using Extents = std::vector<u64>;

// Past the limit on arrays it stays there, so that broadcasting cannot overflow it.
u64 count_of(const Extents& shape);

// Extents of 1 change no element's place.
bool same_places(Extents a, Extents b);

Extents coordinates_of(u64 index, Extents shape);

// "2 by 3", or "a list of 6 values".
std::string shape_text(const Extents& shape);

// A format of 8 bits or fewer takes the low bits of a byte, and tf32 is an f32 whose low 13 bits are 0.
ULPLAB_HD size_t element_bytes(Format format) { return format.bits() == 19 ? 4 : (format.bits() + 7) / 8; }

struct Axis {
  u64 extent;
  i64 stride;
};

// As few as give the same elements in the same order.
std::vector<Axis> merged_axes(std::span<const Axis> axes);

struct Tensor {
  const void* data = nullptr;  // The element whose coordinates are all 0.
  Format format = f32;
  Extents shape;
  std::vector<i64> strides;           // In elements, of either sign or 0. None: C order.
  std::optional<int> gpu;             // The index of the GPU whose memory it is in.
  std::shared_ptr<const void> owner;  // It keeps the memory alive, if the caller does not.

  // It takes the array's memory.
  static Tensor of(Array values, Extents shape);

  [[nodiscard]] u64 size() const { return count_of(shape); }

  // Merged. Throws an InputError if the tensor is malformed.
  [[nodiscard]] std::vector<Axis> axes() const;

  // Elements [first, first + count) in C order, of a tensor on the host. They are copied only if they do not
  // already lie as an Array's do, so they must not be written.
  [[nodiscard]] Array values(u64 first, u64 count) const;
  [[nodiscard]] Array values() const { return values(0, size()); }

 private:
  [[nodiscard]] Array stored_values(u64 first, u64 count) const;
};

// Codes of fewer than 8 bits, one after another from the low bits of the first byte. A group is the fewest
// that fill whole bytes: 2 codes of 4 bits in a byte, or 4 of 6 bits in three.
struct Packing {
  explicit Packing(Format its_format)
      : format(its_format), codes(its_format.bits() == 4 ? 2 : 4), bytes(codes * its_format.bits() / 8) {}

  // Gives each code of some whole groups a byte of its own.
  void unpack(std::span<const std::byte> from, std::byte* to) const;

  // The shape of the codes that bytes of this shape hold, along that axis. Nothing if a group would be cut.
  [[nodiscard]] std::optional<Extents> unpacked(Extents shape, size_t axis) const;

  Format format;
  size_t codes;
  size_t bytes;
};

// Of a tensor on the host, whose bytes are packed codes of its format along that axis.
Tensor unpacked(const Tensor& packed, size_t axis);

// Refuses a tensor on the host that has bits set above its codes, as one of packed codes has.
void check_codes(const Tensor& tensor);

// A tensor's elements by their index in C order, for code on the device that holds it and its `axes`.
class Elements {
 public:
  Elements(const Tensor& tensor, std::span<const Axis> axes)
      : data_(static_cast<const std::byte*>(tensor.data)),
        stored_(tensor.format == tf32 ? f32 : tensor.format),
        axes_(axes.data()),
        rank_(axes.size()),
        dense_(tensor.strides.empty()) {}

  [[nodiscard]] ULPLAB_HD const std::byte* address(u64 index) const {
    auto offset = static_cast<i64>(dense_ ? index : 0);
    for (size_t k = dense_ ? 0 : rank_; k-- > 0; index /= axes_[k].extent)
      offset += static_cast<i64>(index % axes_[k].extent) * axes_[k].stride;
    return data_ + (offset * static_cast<i64>(element_bytes(stored_)));
  }

  [[nodiscard]] ULPLAB_HD u64 word_at(const std::byte* place) const {
    if (stored_.bits() == 32) return load<u32>(place);
    if (stored_.bits() == 64) return load<u64>(place);
    return stored_.bits() == 16 ? load<u16>(place) : load<unsigned char>(place);
  }
  [[nodiscard]] ULPLAB_HD u64 word(u64 index) const { return word_at(address(index)); }

  [[nodiscard]] ULPLAB_HD double value_of(u64 word) const { return decode(stored_, word); }
  ULPLAB_HD double operator[](u64 index) const { return value_of(word(index)); }

  // The same element's word in an Array, which has 16 bits at the least.
  [[nodiscard]] ULPLAB_HD u64 array_word(u64 word) const {
    return stored_.bits() <= 8 ? encode(storage_of(stored_), value_of(word)) : word;
  }

 private:
  // The host's tensors need not be aligned.
  template <class Word>
  ULPLAB_HD static Word load(const std::byte* from) {
#ifdef __CUDA_ARCH__
    return *reinterpret_cast<const Word*>(from);
#else
    Word word = 0;
    std::memcpy(&word, from, sizeof word);
    return word;
#endif
  }

  const std::byte* data_;
  Format stored_;
  const Axis* axes_;
  size_t rank_;
  bool dense_;
};

}  // namespace ulplab
