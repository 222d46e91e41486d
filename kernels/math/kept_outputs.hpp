// The outputs of a callable, on any machine.
#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <utility>

#include "kernels/device/machine.hpp"
#include "kernels/math/outputs.hpp"
#include "lab/interruption.hpp"

namespace ulplab::math {
namespace kept {

// A row is a tile.
template <class Code>
struct WriteInputs {
  const Tile* tiles;
  Code* x;
  Code* y;  // Null for one argument.

  ULPLAB_HD void write(u64 index, Point point) const {
    x[index] = static_cast<Code>(point.x);
    if (y != nullptr) y[index] = static_cast<Code>(point.y);
  }
  ULPLAB_HD void operator()(size_t row, size_t offset) const {
    const Tile& tile = tiles[row];
    if (offset < tile.count) write(tile.slot - tiles[0].slot + offset, tile.box[tile.begin + offset]);
  }
};

template <class Code>
struct PadInputs {
  WriteInputs<Code> inputs;
  u64 first;
  Point point;

  ULPLAB_HD void operator()(size_t /*row*/, size_t i) const { inputs.write(first + i, point); }
};

struct Piece {
  u64 from;
  u64 to;
  u64 count;
};

// A row is a piece.
template <class Code, class Word>
struct CopyPieces {
  const Piece* pieces;
  const Code* from;
  i64 stride;
  Word* to;

  ULPLAB_HD void operator()(size_t row, size_t i) const {
    const Piece piece = pieces[row];
    if (i < piece.count) to[piece.to + i] = from[static_cast<i64>(piece.from + i) * stride];
  }
};

inline constexpr size_t hash_parts = size_t{1} << 16;

template <class Code>
struct Hash {
  const Code* codes;
  u64 count;
  u64* parts;

  ULPLAB_HD void operator()(size_t /*row*/, size_t part) const {
    u64 sum = 0;
    for (u64 i = part; i < count; i += hash_parts) sum += random_bits(codes[i], i);
    parts[part] = sum;
  }
};

}  // namespace kept

// What differs between the machines, beyond their memory.
struct Venue {
  std::optional<int> gpu;
  u64 longest_call;            // No tile is larger.
  std::function<u64()> spare;  // The bytes that may be kept, once the callable has taken its own.
};

// A Code holds one value of the format.
template <Machine M, class Code, class Word>
class KeptOutputs final : public Outputs<Word> {
 public:
  KeptOutputs(Callable callable, Venue venue) : callable_(std::move(callable)), venue_(std::move(venue)) {}

  void produce(std::span<const Tile> tiles, const std::function<void(double)>& progress) override {
    if (tiles.front().slot < produced_) return;
    const u64 first = produced_;
    const u64 total = end_of(tiles.back()) - first;
    // A whole number of vectors and of blocks, so that no input meets the code for a tail.
    if (length_ == 0)
      length_ =
          std::clamp<u64>(std::bit_ceil(std::max(total, callable_.planned / 256)), 1024, venue_.longest_call);
    while (!tiles.empty()) {
      const auto stop = std::ranges::upper_bound(tiles, produced_ + length_, {}, end_of);
      Batch batch{{tiles.begin(), stop}};
      batch.codes = call(batch);
      if (!callable_.room) callable_.room = venue_.spare();
      if (const u64 bytes = batch.size() * sizeof(Code); bytes <= *callable_.room) {
        *callable_.room -= bytes;
      } else {
        batch.hash = hash_of(batch.codes);
        batch.codes = {};
      }
      const u64 start = std::exchange(produced_, end_of(batch.tiles.back()));
      batches_.emplace(start, std::move(batch));
      tiles = {stop, tiles.end()};
      progress(static_cast<double>(produced_ - first) / static_cast<double>(total));
    }
  }

  void read(std::span<const Tile> tiles, TileOrder order, size_t count, size_t stride, Word* to) override {
    std::map<u64, std::vector<kept::Piece>> by_batch;
    for (u32 i = 0; i < count; ++i) {
      const Tile& tile = tiles[order[i]];
      const u64 start = std::prev(batches_.upper_bound(tile.slot))->first;
      by_batch[start].push_back({tile.slot - start, i * stride, tile.count});
    }
    for (const auto& [start, pieces] : by_batch) copy(pieces, codes_of(batches_.at(start)), 1, to);
  }

  [[nodiscard]] u64 call_length() const override { return length_; }
  [[nodiscard]] u64 produced() const override { return produced_; }

  void forget(u64 slot) override {
    for (auto batch = batches_.lower_bound(slot); batch != batches_.end(); batch = batches_.erase(batch))
      callable_.room = callable_.room.value_or(0) + (batch->second.codes.size() * sizeof(Code));
    produced_ = slot;
    remade_for_ = nullptr;
  }

 private:
  template <class T>
  using Buffer = typename M::template Buffer<T>;

  // The tiles of one call, whose slots are consecutive.
  struct Batch {
    std::vector<Tile> tiles;
    Buffer<Code> codes;  // Empty if they were not kept.
    u64 hash = 0;

    [[nodiscard]] u64 size() const { return end_of(tiles.back()) - tiles.front().slot; }
  };

  static u64 end_of(const Tile& tile) { return tile.slot + tile.count; }

  template <class To>
  void copy(const std::vector<kept::Piece>& pieces, const Code* from, i64 stride, To* to) {
    arena_.reset();
    M::each(pieces.size(), std::ranges::max(pieces, {}, &kept::Piece::count).count,
            kept::CopyPieces<Code, To>{arena_.template place<kept::Piece>(pieces), from, stride, to});
  }

  std::vector<Tensor> arguments_of(const Batch& batch) {
    std::vector<Tensor> arguments;
    std::array<Code*, 2> codes{};
    for (int k = 0; k < callable_.arguments; ++k) {
      // The callable may still hold the last.
      if (inputs_[k].use_count() != 1) inputs_[k] = std::make_shared<Buffer<Code>>(length_);
      codes[k] = inputs_[k]->data();
      arguments.push_back({codes[k], callable_.format, {length_}, {}, venue_.gpu, inputs_[k]});
    }
    arena_.reset();
    const kept::WriteInputs<Code> write{arena_.template place<Tile>(batch.tiles), codes[0], codes[1]};
    M::each(batch.tiles.size(), std::ranges::max(batch.tiles, {}, &Tile::count).count, write);
    const Tile& last = batch.tiles.back();
    if (batch.size() < length_)
      M::each(1, length_ - batch.size(),
              kept::PadInputs<Code>{write, batch.size(), last.box[last.begin + last.count - 1]});
    M::finish();
    return arguments;
  }

  Buffer<Code> call(const Batch& batch) {
    allow_interruption();
    const Tensor given = callable_.result_for(arguments_of(batch));
    M::finish();  // Whichever streams it used.
    const Tensor result = M::is_host ? Tensor::of(given.values(), {length_}) : given;  // That aligns it.
    Buffer<Code> codes(batch.size());
    copy({kept::Piece{0, 0, batch.size()}}, static_cast<const Code*>(result.data), result.axes()[0].stride,
         codes.data());
    M::finish();
    return codes;
  }

  u64 hash_of(const Buffer<Code>& codes) {
    const Buffer<u64> parts(kept::hash_parts);
    M::each(1, kept::hash_parts, kept::Hash<Code>{codes.data(), codes.size(), parts.data()});
    const std::vector<u64> sums = parts.first(kept::hash_parts);
    return std::reduce(sums.begin(), sums.end());
  }

  const Code* codes_of(const Batch& batch) {
    if (batch.codes.size() > 0) return batch.codes.data();
    if (remade_for_ != &batch) {
      remade_ = call(batch);
      if (hash_of(remade_) != batch.hash) refuse_changed_outputs();
      remade_for_ = &batch;
    }
    return remade_.data();
  }

  Callable callable_;
  Venue venue_;
  u64 length_ = 0;                // Of every call. The last input fills what is left of one.
  u64 produced_ = 0;              // The next slot.
  std::map<u64, Batch> batches_;  // By their first slots.
  std::array<std::shared_ptr<Buffer<Code>>, 2> inputs_;
  Buffer<Code> remade_;
  const Batch* remade_for_ = nullptr;
  Arena<M> arena_;
};

template <Machine M, class Word>
std::unique_ptr<Outputs<Word>> kept_outputs(const Callable& callable, const Venue& venue) {
  if (callable.format.bits() == 16) return std::make_unique<KeptOutputs<M, u16, Word>>(callable, venue);
  if (callable.format.bits() == 32) return std::make_unique<KeptOutputs<M, u32, Word>>(callable, venue);
  return std::make_unique<KeptOutputs<M, Word, Word>>(callable, venue);
}

}  // namespace ulplab::math
