#include "lab/tensor.hpp"

#include <cassert>
#include <utility>

#include <fmt/ranges.h>

#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/parallel.hpp"
#include "lab/text.hpp"

namespace ulplab {

u64 count_of(const Extents& shape) {
  u64 count = 1;
  for (const u64 extent : shape)
    count = extent != 0 && count > array_limit / extent ? array_limit + 1 : count * extent;
  return count;
}

bool same_places(Extents a, Extents b) {
  std::erase(a, 1);
  std::erase(b, 1);
  return a == b;
}

Extents coordinates_of(u64 index, Extents shape) {
  for (size_t axis = shape.size(); axis-- > 0;) index /= std::exchange(shape[axis], index % shape[axis]);
  return shape;
}

std::string shape_text(const Extents& shape) {
  return shape.size() < 2 ? "a list of " + counted(shape.empty() ? 1 : shape[0], "value")
                          : fmt::format("{}", fmt::join(shape, " by "));
}

std::vector<Axis> merged_axes(std::span<const Axis> axes) {
  std::vector<Axis> merged;
  for (const auto [extent, stride] : axes) {
    if (extent == 1) continue;
    if (merged.empty() || merged.back().stride != static_cast<i64>(extent) * stride) merged.push_back({1, 0});
    merged.back() = {merged.back().extent * extent, stride};
  }
  return merged;
}

Tensor Tensor::of(Array values, Extents shape) {
  assert(count_of(shape) == values.size());
  const Format format = values.format();
  if (element_bytes(format) != values.value_bytes()) {
    Array codes(f16, (values.size() + 1) / 2);
    parallel_chunks(values.size(), [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i)
        codes.bytes()[i] = static_cast<std::byte>(encode(format, values[i]));
    });
    values = std::move(codes);
  }
  const auto owner = std::make_shared<const Array>(std::move(values));
  return {owner->bytes().data(), format, std::move(shape), {}, std::nullopt, owner};
}

std::vector<Axis> Tensor::axes() const {
  if (std::ranges::count(all_formats, format, &NamedFormat::format) == 0)
    throw InputError("a tensor must be in one of the named formats");
  if (size() > array_limit)
    throw InputError("a tensor may have at most 2^36 values, and this is {}", shape_text(shape));
  if (data == nullptr && size() > 0) throw InputError("a tensor of {} has no data", counted(size(), "value"));
  if (strides.empty()) return {{size(), 1}};
  if (strides.size() != shape.size())
    throw InputError("a tensor has {} and {}", counted(shape.size(), "extent"),
                     counted(strides.size(), "stride"));
  std::vector<Axis> all(shape.size());
  for (size_t k = 0; k < shape.size(); ++k) all[k] = {shape[k], strides[k]};
  return merged_axes(all);
}

Array Tensor::values(u64 first, u64 count) const {
  Array values = stored_values(first, count);
  if (format == tf32 && !values.holds_only(tf32))
    throw InputError("a tensor in tf32 has values whose low 13 bits are not 0; call it f32");
  return values;
}

void Packing::unpack(std::span<const std::byte> from, std::byte* to) const {
  for (size_t first = 0; first + bytes <= from.size(); first += bytes) {
    u32 group = 0;
    std::memcpy(&group, &from[first], bytes);
    for (size_t k = 0; k < codes; ++k, group >>= format.bits())
      *to++ = static_cast<std::byte>(group & ((2 * format.sign_mask()) - 1));
  }
}

std::optional<Extents> Packing::unpacked(Extents shape, size_t axis) const {
  if (shape.empty()) shape = {1};
  if (shape.at(axis) % bytes != 0 || shape[axis] > array_limit) return std::nullopt;
  shape[axis] = shape[axis] / bytes * codes;
  return shape;
}

Tensor unpacked(const Tensor& packed, size_t axis) {
  const Packing packing(packed.format);
  const std::optional<Extents> shape = packing.unpacked(packed.shape, axis);
  if (!shape)
    throw InputError("{} codes of {} take {} bytes, and its rows have {}", packing.codes,
                     name_of(packed.format), packing.bytes, packed.shape.empty() ? 1 : packed.shape[axis]);
  const std::vector<Axis> axes = packed.axes();
  const Elements elements(packed, axes);
  const u64 inner = count_of({shape->begin() + static_cast<i64>(axis) + 1, shape->end()});
  const auto codes = std::make_shared<Array>(f16, (count_of(*shape) + 1) / 2);
  parallel_chunks(packed.size() / packing.bytes, [&](size_t begin, size_t end) {
    std::array<std::byte, 3> group{};
    std::array<std::byte, 4> own{};
    for (size_t i = begin; i < end; ++i) {
      const auto place = [&](size_t size, size_t k) {
        return (((i / inner * size) + k) * inner) + (i % inner);
      };
      for (size_t k = 0; k < packing.bytes; ++k) group.at(k) = *elements.address(place(packing.bytes, k));
      packing.unpack(std::span(group).first(packing.bytes), own.data());
      for (size_t k = 0; k < packing.codes; ++k) codes->bytes()[place(packing.codes, k)] = own.at(k);
    }
  });
  return {codes->bytes().data(), packed.format, *shape, {}, std::nullopt, codes};
}

void check_codes(const Tensor& tensor) {
  const std::vector<Axis> axes = tensor.axes();
  const Elements elements(tensor, axes);
  parallel_chunks(tensor.format.bits() < 8 ? tensor.size() : 0, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      if (elements.word(i) >> tensor.format.bits() != 0)
        throw InputError(
            "it has bytes of more than {} bits, which are no codes of {}; if they are packed, it is {}",
            tensor.format.bits(), name_of(tensor.format), packed_name(tensor.format));
    }
  });
}

Array Tensor::stored_values(u64 first, u64 count) const {
  const std::vector<Axis> layout = axes();
  assert(!gpu && first + count <= size());
  if (count == 0) return {format, 0};
  const Elements elements(*this, layout);
  const size_t width = element_bytes(format);
  if (layout.size() == 1 && layout[0].stride == 1 && width > 1 &&
      reinterpret_cast<uintptr_t>(data) % width == 0)
    return {format, count, std::shared_ptr<const void>(owner, elements.address(first))};
  Array copy(format, count);
  // A tile at a time, since in a transposed tensor the neighbours in memory are those of a column.
  const Axis last = layout.empty() ? Axis{1, 1} : layout.back();
  const u64 tile_width = std::min<u64>(last.extent, 128);
  const u64 tile_height = std::min<u64>(64, size() / last.extent);
  const u64 across = (last.extent + tile_width - 1) / tile_width;
  const auto tile_of = [&](u64 index) {
    return (index / last.extent / tile_height * across) + (index % last.extent / tile_width);
  };
  const u64 start = tile_height > 1 ? tile_of(first) / across * across : tile_of(first);
  const u64 stop =
      tile_height > 1 ? ((tile_of(first + count - 1) / across) + 1) * across : tile_of(first + count - 1) + 1;
  copy.visit([&]<class T>(std::span<T> to) {
    parallel_for(stop - start, 1 + (chunk_size / (tile_width * tile_height)), [&](size_t k) {
      const u64 top = (start + k) / across * tile_height;
      const u64 left = (start + k) % across * tile_width;
      for (u64 row = top; row < top + tile_height; ++row) {
        const u64 begin = std::max(first, (row * last.extent) + left);
        const u64 end =
            std::min(first + count, (row * last.extent) + std::min(last.extent, left + tile_width));
        const std::byte* const from = begin < end ? elements.address(begin) : nullptr;
        for (u64 i = begin; i < end; ++i) {
          const u64 word = elements.word_at(from + (static_cast<i64>((i - begin) * width) * last.stride));
          to[i - first] = std::bit_cast<T>(static_cast<WordOf<T>>(elements.array_word(word)));
        }
      }
    });
  });
  return copy;
}

}  // namespace ulplab
