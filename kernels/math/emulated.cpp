// The very kernels that a GPU runs are emulated, since what the compiler fuses or hoists depends on the code
// around.
#include <numeric>

#include "kernels/emulator/kernel.hpp"
#include "kernels/math/cuda_source.hpp"

namespace ulplab::math {

// The buffer has a tile of one input, and then its result.
HostSubject emulated_subject(const GpuSubject& subject) {
  constexpr size_t result = sizeof(Tile) / 8;
  const Tile tile;
  const auto place = [&](const auto& field) {
    return static_cast<size_t>(reinterpret_cast<const char*>(&field) - reinterpret_cast<const char*>(&tile)) /
           8;
  };
  emulator::Launch launch{{{0, true}, {0}, {1}, {1}, {result, true}},
                          std::vector<u64>(result + 1),
                          {place(tile.box.x.first), place(tile.box.y.first)},
                          {result},
                          subject.criteria.format,
                          static_cast<size_t>(arity(subject.criteria.meaning))};
  for (const size_t one :
       {place(tile.box.x.count), place(tile.box.y.count), place(tile.box.count), place(tile.count)})
    launch.buffer[one] = 1;
  const auto kernel = std::make_shared<const emulator::Kernel>(
      subject_source(subject, emulator::architecture), "run_subject", std::move(launch));
  return [kernel](std::span<const Point> points, std::span<u64> results) {
    kernel->run({reinterpret_cast<const u64*>(points.data()), 2 * points.size()},
                results.first(points.size()));
  };
}

std::vector<user::Part> emulated_trace(const GpuSubject& subject, Point point) {
  std::vector<u64> words(2 * subject.code.value().parts.size());
  std::vector<size_t> places(words.size());
  std::iota(places.begin(), places.end(), 0);
  const emulator::Kernel kernel(subject_source(subject, emulator::architecture), "trace_subject",
                                {{{point.x}, {point.y}, {0, true}}, words, {}, places});
  kernel.run({}, words);
  return user::parts_of(words);
}

}  // namespace ulplab::math
