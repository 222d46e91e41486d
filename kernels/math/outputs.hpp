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
#include <utility>
#include <vector>

#include "kernels/device/device.hpp"
#include "lab/box.hpp"

namespace ulplab::math {

struct Callable {
  // It is given one or two lists on the sweep's device, which it may keep or change, and gives one like them.
  // It runs in the caller's thread.
  std::function<Tensor(std::span<const Tensor> arguments)> call;
  Format format = f32;
  int arguments = 1;
  u64 planned = 0;          // The inputs that a search will add, by which the calls' length is chosen.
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

  // No tile may be longer. The first tiles that are produced fix it.
  [[nodiscard]] virtual u64 call_length() const = 0;

  // The slot after the last that was produced.
  [[nodiscard]] virtual u64 produced() const = 0;

  // Drops the outputs from this slot on, which was once that.
  virtual void forget(u64 slot) = 0;
};

// Tiles whose outputs are needed only while it lives. Without `outputs` it does nothing.
template <class Word>
class Trial {
 public:
  Trial(Outputs<Word>* outputs, std::span<const Tile> tiles) : outputs_(outputs), tiles_(tiles) {
    if (outputs == nullptr || tiles.empty()) return;
    placed_.assign(tiles.begin(), tiles.end());
    for (u64 slot = outputs->produced(); Tile& tile : placed_)
      tile.slot = std::exchange(slot, slot + tile.count);
    tiles_ = placed_;
    outputs->produce(tiles_, [](double /*fraction*/) {});
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() {
    if (!placed_.empty()) outputs_->forget(placed_[0].slot);
  }

  [[nodiscard]] std::span<const Tile> tiles() const { return tiles_; }

 private:
  Outputs<Word>* outputs_;
  std::vector<Tile> placed_;
  std::span<const Tile> tiles_;
};

std::unique_ptr<Outputs<u64>> host_outputs(const Callable& callable);

// The Word is u64 for f64, and otherwise u32.
template <class Word>
std::unique_ptr<Outputs<Word>> gpu_outputs(const Callable& callable, const Gpu& gpu);

}  // namespace ulplab::math
