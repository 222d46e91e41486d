#include "lab/array.hpp"

#include <atomic>
#include <bit>

#include <sys/mman.h>

#include "lab/failure.hpp"
#include "lab/memory.hpp"
#include "lab/parallel.hpp"
#include "lab/random.hpp"
#include "lab/text.hpp"
#include "lab/vectors.hpp"

namespace ulplab {
namespace {

template <bool OneNan>
u64 hash_of(const Array& array, u64 first) {
  std::atomic<u64> total = 0;
  array.visit([&]<class T>(std::span<T> values) {
    const u64 nan = std::bit_cast<WordOf<T>>(narrowed<T>(quiet_nan()));
    const u64 largest = std::bit_cast<WordOf<T>>(narrowed<T>(infinity()));
    parallel_chunks(values.size(), [&](size_t begin, size_t end) {
      vectorized([=, &total] {
        u64 part = 0;
        for (size_t i = begin; i < end; ++i) {
          const u64 word = std::bit_cast<WordOf<T>>(values[i]);
          const bool is_any_nan = OneNan && (word & (format_of<T>().sign_mask() - 1)) > largest;
          part += random_bits(is_any_nan ? nan : word, first + i);
        }
        total += part;
      });
    });
  });
  return total;
}

}  // namespace

Array::Array(Format format, size_t size) : format_(format), storage_(storage_of(format)), size_(size) {
  if (size > array_limit) throw InputError("an array may have at most 2^36 values, not {}", grouped(size));
  const size_t needed = size * value_bytes();
  require_memory(needed, counted(size, "value"));
  data_.reset(std::malloc(needed + 1), std::free);
  if (!data_)
    throw MachineError("out of memory: {} need {}", counted(size, "value"), counted(needed, "byte"));
  // Large pages make the first touch of a large array several times cheaper. It is only advice.
  void* start = data_.get();
  if (size_t room = needed; needed >= 1 << 24 && std::align(4096, 1, start, room) != nullptr)
    madvise(start, room, MADV_HUGEPAGE);
}

Array::Array(Format format, size_t size, const std::shared_ptr<const void>& data)
    : format_(format),
      storage_(storage_of(format)),
      size_(size),
      data_(std::const_pointer_cast<void>(data)) {}

Array Array::of(Format format, std::span<const double> values) {
  Array array(format, values.size());
  for (size_t i = 0; i < values.size(); ++i) array.set(i, round_to(format, values[i]).value);
  return array;
}

void Array::claim_memory() const {
  constexpr size_t page = 4096;
  parallel_chunks(
      bytes().size(),
      [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; i += page) bytes()[i] = {};
      },
      1 << 22);
}

bool Array::holds_only(Format format) const {
  std::atomic<bool> all = true;
  parallel_chunks(size_, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end && all.load(std::memory_order_relaxed); ++i) {
      if (const double x = (*this)[i]; !is_nan(x) && round_to(format, x).value != x) all = false;
    }
  });
  return all;
}

Array Array::in(Format format) const {
  Array copy(format, size_);
  parallel_chunks(size_, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) copy.set(i, round_to(format, (*this)[i]).value);
  });
  return copy;
}

u64 Array::hash(u64 first) const { return hash_of<false>(*this, first); }
u64 Array::result_hash() const { return hash_of<true>(*this, 0); }

}  // namespace ulplab
