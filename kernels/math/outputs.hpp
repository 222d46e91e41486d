// A function of whole arrays as the subject of a sweep.
//
// PyTorch and Triton choose other code for other shapes, so a witness cannot be had by calling again with one
// input. Every call has the same length, and the first outputs are kept. A batch for which there is no room
// is made again from the same array of inputs, and must have the same hash.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "kernels/device/device.hpp"
#include "lab/box.hpp"

namespace ulplab::math {

struct Callable {
  // It is given one or two lists on the sweep's device, which it may keep or change, and gives one like them.
  // It runs in the caller's thread.
  std::function<Tensor(std::span<const Tensor> arguments)> call;
  Format format = f32;
  int arguments = 1;
  std::optional<u64> room;  // The most bytes of outputs to keep. Nothing: what the device can spare.

  // It refuses a result that is not like the arguments.
  [[nodiscard]] Tensor result_for(std::span<const Tensor> given) const;
};

[[noreturn]] void refuse_changed_outputs();

// They are addressed by the tiles' slots, and given one to a Word.
template <class Word>
class Outputs {
 public:
  Outputs() = default;
  Outputs(const Outputs&) = delete;
  Outputs& operator=(const Outputs&) = delete;
  virtual ~Outputs() = default;

  // Calls the subject on those of the tiles that are new.
  virtual void produce(std::span<const Tile> tiles, const std::function<void(double)>& progress) = 0;

  // Those of tiles[order[i]] go to `to + i * stride`, in the device's memory, for each i below `count`.
  virtual void read(std::span<const Tile> tiles, TileOrder order, size_t count, size_t stride, Word* to) = 0;
};

std::unique_ptr<Outputs<u64>> host_outputs(const Callable& callable);

// The Word is u64 for f64, and otherwise u32.
template <class Word>
std::unique_ptr<Outputs<Word>> gpu_outputs(const Callable& callable, const Gpu& gpu);

}  // namespace ulplab::math
