// Values that stay on the device that computed them.
#pragma once

#include <memory>
#include <vector>

#include "kernels/device/device.hpp"

namespace ulplab {

template <class T>
struct Placed {
  std::shared_ptr<T> data;
  size_t size = 0;
  std::optional<int> gpu;

  // They are not set.
  static Placed for_host(size_t count) {
    const auto words = std::make_shared<Array>(f64, ((count * sizeof(T)) + 7) / 8);
    words->claim_memory();
    return {{words, words->template values<T>().data()}, count};
  }

  // Of those on the host.
  [[nodiscard]] std::span<T> values() const { return {data.get(), size}; }

  // On the host. They are copied only if they are not there already.
  [[nodiscard]] Placed fetched(size_t first, size_t count) const {
    if (!gpu) return {{data, data.get() + first}, count};
    Placed here = for_host(count);
    copy_from_gpu(*gpu, reinterpret_cast<const std::byte*>(data.get() + first),
                  std::as_writable_bytes(here.values()));
    return here;
  }
  [[nodiscard]] Placed fetched() const { return fetched(0, size); }
};

}  // namespace ulplab
