// What an algorithm needs of the place where it runs. Written against this, it serves the host and a GPU.
#pragma once

#include <cstddef>
#include <deque>
#include <span>

namespace ulplab {

//   Buffer<T>                         its memory, unset: data(), size(), reserve(), clear() and download()
//   fetch(from, span)                 a copy from its memory to the host's
//   store(span, to)                   a copy the other way
//   each(rows, columns, step)         step(row, column) over a rectangle, in any order, at memory's speed
//   each(rows, columns, cost, step)   the same for a step of `cost` multiply-adds
//   finish()                          waits for the steps
//   seconds(prepare, work)            the time that work() takes after prepare()
template <class M>
concept Machine = requires(typename M::template Buffer<int> buffer, std::span<int> span, size_t count,
                           void (*step)(size_t, size_t), void (*work)()) {
  buffer.reserve(count);
  buffer.clear();
  buffer.download(span);
  M::fetch(buffer.data(), span);
  M::store(std::span<const int>(span), buffer.data());
  M::each(count, count, step);
  M::each(count, count, count, step);
  M::finish();
  M::seconds(work, work);
  M::is_host;
};

// Blocks of a machine's memory, which are used again and only ever grow.
template <Machine M>
class Arena {
 public:
  using Block = typename M::template Buffer<std::byte>;

  Block& block(size_t index) {
    while (blocks_.size() <= index) blocks_.emplace_back();
    return blocks_[index];
  }

  // What the block held is lost if it has to grow.
  template <class T>
  T* at(size_t index, size_t count) {
    block(index).reserve(count * sizeof(T));
    return reinterpret_cast<T*>(blocks_[index].data());
  }

  // The next block.
  template <class T>
  T* take(size_t count) {
    return at<T>(taken_++, count);
  }

  // The values where the machine can read them. On the host they are not copied, and must stay.
  template <class T>
  const T* place(std::span<const T> values) {
    if constexpr (M::is_host) {
      return values.data();
    } else {
      block(taken_).upload(std::as_bytes(values));
      return take<T>(values.size());
    }
  }

  // The next block is the first again.
  void reset() { taken_ = 0; }

 private:
  std::deque<Block> blocks_;
  size_t taken_ = 0;
};

}  // namespace ulplab
