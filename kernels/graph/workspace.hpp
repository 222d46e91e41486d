// What the passes over one graph share on a machine: its inputs, and memory that is used again.
#pragma once

#include <map>

#include "kernels/device/machine.hpp"
#include "kernels/graph/evaluator.hpp"
#include "kernels/graph/operand.hpp"

namespace ulplab::graph {

// Memory that goes back to its workspace, which must outlive it.
template <class T>
using Lease = std::shared_ptr<T>;

template <Machine M>
class Workspace {
 public:
  explicit Workspace(const Sources& given) : sources(&given) {
    for (const Array* input : given.inputs) {
      const std::byte* const there = M::is_host ? nullptr : given.on_gpu.at(inputs_.size());
      inputs_.push_back(there != nullptr ? there : placed_.place(std::span<const std::byte>(input->bytes())));
    }
  }

  template <class T>
  Lease<T> take(size_t count) {
    const size_t bytes = std::max<size_t>(count * sizeof(T), least_block);
    auto found = free_.lower_bound(bytes);
    if (found == free_.end() || found->first > 4 * bytes) {
      for (; !free_.empty() && total_ + bytes > sources->memory; free_.erase(free_.begin()))
        total_ -= free_.begin()->first;
      found = free_.emplace(bytes, std::make_shared<Block>(bytes));
      total_ += bytes;
    }
    const std::shared_ptr<Block> block = free_.extract(found).mapped();
    return {reinterpret_cast<T*>(block->data()),
            [this, block](T* /*data*/) { free_.emplace(block->size(), block); }};
  }

  // Of a node that is an input.
  template <class N>
  [[nodiscard]] Operand<N> input(const Node& node) const {
    return list_of<N>(sources->inputs[node.index]->format(), inputs_[node.index]);
  }

  const Sources* sources;

 private:
  using Block = typename M::template Buffer<std::byte>;

  // A GPU takes as long to allocate a few bytes as these.
  static constexpr size_t least_block = M::is_host ? 64 : 1 << 16;

  Arena<M> placed_;
  std::vector<const std::byte*> inputs_;
  std::multimap<size_t, std::shared_ptr<Block>> free_;
  size_t total_ = 0;
};

}  // namespace ulplab::graph
