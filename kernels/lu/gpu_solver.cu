#include "kernels/device/gpu_machine.cuh"
#include "kernels/lu/gpu_library.hpp"
#include "kernels/lu/gpu_look_ahead.cuh"
#include "kernels/lu/gpu_stepwise.cuh"
#include "kernels/lu/gpu_substitute.cuh"

namespace ulplab::lu {
namespace {

constexpr u32 pieces(u32 count, u32 size) { return (count + size - 1) / size; }

using gpu::GpuMachine;
using gpu::launch;

template <class T>
class GpuFactorizer final : public Factorizer<T> {
 public:
  GpuFactorizer(u32 n, const Gpu& gpu)
      : multiprocessors_(gpu.multiprocessors),
        row_swaps_(std::span<const u32>(no_swaps(n))),
        column_swaps_(std::span<const u32>(no_swaps(n))),
        winners_(size_t{2} * padded(n)),
        diagonals_(size_t{padded(n)} * panel_width),
        mail_(size_t{2} * Mailboxes<T>::words * pieces(n, match_rows)),
        peaks_(size_t{pieces(n + 32, step_columns)} * pieces(n, step_rows)) {}

  void factor(Square<T> a, Pivoting pivoting) override {
    if (pivoting == Pivoting::rook || pivoting == Pivoting::complete) {
      by_steps(a, pivoting == Pivoting::complete ? peaks_.data() : nullptr);
    } else {
      by_panels(a, pivoting);
    }
  }

  void report_swaps(Solved& solved) const override {
    solved.row_swaps = row_swaps_.first(row_swaps_.size());
    solved.column_swaps = column_swaps_.first(column_swaps_.size());
  }

  void substitute(Square<T> factors, T* v, T* scratch) override {
    const u32 panels = pieces(factors.n, panel_width);
    for (u32 p = 0; p < panels; ++p)
      launch(substitute_panel<T, false>, panels - p, 2 * panel_width, factors, p * panel_width, v, scratch);
    for (u32 p = panels; p-- > 0;)
      launch(substitute_panel<T, true>, p + 1, 2 * panel_width, factors, p * panel_width, scratch, v);
  }

 private:
  void by_steps(Square<T> a, Candidate<T>* peaks) {
    for (u32 k = 0; k < a.n; ++k) {
      const dim3 blocks(pieces(a.n - (k / 32 * 32), step_columns), pieces(a.n - k, step_rows));
      launch(update_and_search<T>, blocks, step_columns, a, k, peaks);
      launch(take_pivot<T>, 1, pivot_threads, a, k, peaks, blocks.x * blocks.y, row_swaps_.data(),
             column_swaps_.data());
    }
  }

  const u32* choose_pivots(Square<T> a, u32 first, Pivoting pivoting) {
    u32 count = a.n - first;
    const u32* entrants = nullptr;
    u32* winners = winners_.data();
    u32* spare = winners + padded(a.n);
    Mailboxes<T> mailboxes{mail_.data(), pieces(count, match_rows)};
    if (pivoting == Pivoting::partial && count > match_rows) {
      // The blocks wait for each other, and a cooperative launch promises that all of them run at once.
      std::array<void*, 6> arguments{
          &a, &first, static_cast<void*>(&entrants), &count, static_cast<void*>(&winners), &mailboxes};
      gpu::check(cudaLaunchCooperativeKernel(play_matches<T, true>, pieces(count, match_rows), match_rows,
                                             arguments.data()),
                 "launching a kernel");
      return winners;
    }
    for (;; entrants = winners, std::swap(winners, spare)) {
      launch(play_matches<T, false>, pieces(count, match_rows), match_rows, a, first, entrants, count,
             winners, mailboxes);
      if (count <= match_rows) return winners;
      count = (count / match_rows * panel_width) + std::min(count % match_rows, panel_width);
    }
  }

  const u32* look_ahead(Square<T> a, u32 first, u32 rest) {
    const u32* winners = winners_.data();
    Mailboxes<T> mailboxes{mail_.data(), pieces(rest, match_rows)};
    std::array<void*, 4> arguments{&a, &first, static_cast<void*>(&winners), &mailboxes};
    gpu::check(
        cudaLaunchCooperativeKernel(update_and_choose<T>, multiprocessors_, update_threads, arguments.data()),
        "launching a kernel");
    return winners;
  }

  void by_panels(Square<T> a, Pivoting pivoting) {
    mail_.clear();
    const Square<T> diagonals{diagonals_.data(), a.n, panel_width};
    const bool pivots = pivoting != Pivoting::none;
    const u32* winners = pivots ? choose_pivots(a, 0, pivoting) : nullptr;
    for (u32 first = 0; first < a.n; first += panel_width) {
      if (pivots)
        launch(swap_rows<T>, pieces(a.n * sizeof(T), swapped_bytes), match_rows, a, first, winners,
               row_swaps_.data());
      const u32 rest = a.n - std::min(a.n, first + panel_width);
      // The last panel's edges lie in the padding.
      launch(factor_panel<T>, {std::max(1U, pieces(rest, panel_width)), 2}, 2 * panel_width, a, first,
             diagonals);
      if (rest == 0) break;
      // Beyond that, the update needs the multiprocessors that the choice would take.
      if (pivoting == Pivoting::partial && rest > match_rows &&
          3 * pieces(rest, match_rows) <= multiprocessors_) {
        winners = look_ahead(a, first, rest);
        continue;
      }
      const u32 tiles = pieces(rest, tile_size);
      launch(update_trailing<T>, {tiles, tiles}, update_threads, a, first);
      if (pivots) winners = choose_pivots(a, first + panel_width, pivoting);
    }
    GpuMachine::each(a.n, panel_width, PlaceDiagonals<T>{diagonals, a});
  }

  u32 multiprocessors_;
  gpu::Buffer<u32> row_swaps_;
  gpu::Buffer<u32> column_swaps_;
  gpu::Buffer<u32> winners_;  // Two lists: a round reads one and writes the other.
  gpu::Buffer<T> diagonals_;
  gpu::Buffer<u64> mail_;
  gpu::Buffer<Candidate<T>> peaks_;
};

template <class T>
std::optional<std::string> obstacle_in(const Task& task, const Gpu& gpu) {
  const auto n = static_cast<u32>(task.b->size());
  if (task.strategy.library) {
    // Its launches cannot be divided. The longest updates the whole matrix by a block of columns, whose
    // width is calibrated by the benchmark launches-gpu.
    constexpr double block = 512;
    if (sizeof(T) == 8 && block * n * n > 0.5 * gpu.f64_rate)
      return "at this card's f64 rate, one of cuSOLVER's launches could last over half a second";
    return library_missing();
  }
  if (task.strategy.pivoting != Pivoting::partial || n <= match_rows) return std::nullopt;
  int cooperates = 0;
  int blocks = 0;
  gpu::check(cudaDeviceGetAttribute(&cooperates, cudaDevAttrCooperativeLaunch, gpu.index),
             "describing the device");
  gpu::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, play_matches<T, true>, match_rows, 0),
             "sizing a cooperative launch");
  const u32 most = cooperates != 0 ? blocks * gpu.multiprocessors * match_rows : match_rows;
  if (n <= most) return std::nullopt;
  return "it keeps a whole panel in registers, which this GPU can do up to order " + std::to_string(most) +
         "; tournament has no such limit";
}

template <class T>
Solved solve_in(const Task& task, const Gpu& gpu) {
  const auto n = static_cast<u32>(task.b->size());
  if (task.strategy.library) return solve<GpuMachine>(task, *library_factorizer<T>(n));
  GpuFactorizer<T> factorizer(n, gpu);
  return solve<GpuMachine>(task, factorizer);
}

}  // namespace

std::optional<std::string> gpu_obstacle(const Task& task, const Gpu& gpu) {
  start_gpu(gpu);
  return task.a->format() == f64 ? obstacle_in<double>(task, gpu) : obstacle_in<float>(task, gpu);
}

Solved gpu_solve(const Task& task, const Gpu& gpu) {
  start_gpu(gpu);
  return task.a->format() == f64 ? solve_in<double>(task, gpu) : solve_in<float>(task, gpu);
}

}  // namespace ulplab::lu
