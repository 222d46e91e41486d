// A stream of bytes from a file, a gzipped file, standard input or a member of an archive.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "lab/failure.hpp"
#include "ulplab/detail/portable.hpp"

namespace ulplab::read {

// The file is sound, but this array of it is not one of real numbers that can be read. Its others may be.
class Unreadable : public InputError {
 public:
  using InputError::InputError;
};

class Source {
 public:
  // Gives up to `count` bytes, and 0 only at the end.
  using Pull = std::function<size_t(void* bytes, size_t count)>;

  // "-" is standard input, and a name that ends in .gz is decompressed.
  explicit Source(const std::string& path);
  Source(std::string name, Pull pull, u64 most_bytes);

  // The next bytes, which stay unread. Fewer at the end.
  std::string_view peek(size_t count);

  // Refuses a header that promises more than the stream can hold. `what` names the promised thing.
  void expect(__uint128_t bytes, std::string_view what) const;

  void read(std::span<std::byte> bytes, std::string_view what);
  std::string read(size_t count, std::string_view what);
  void skip(u64 count, std::string_view what);

  // Everything that is left. Refuses more than `limit` bytes.
  std::string rest(u64 limit);

  // The bytes left, if that is known without reading them.
  [[nodiscard]] std::optional<u64> left() const { return sized_ ? std::optional(most_left_) : std::nullopt; }

  template <class Error = InputError, class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> cause, Args&&... args) const {
    throw Error("{}: {}", name_, fmt::format(cause, std::forward<Args>(args)...));
  }

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  size_t take(void* bytes, size_t count);

  std::string name_;
  Pull pull_;
  std::function<void(u64 count)> seek_;  // Forward, in a plain file.
  u64 most_left_ = ~0ULL;
  bool sized_ = false;
  std::string ahead_;
};

// In lower case, and without .gz.
std::string extension_of(const std::string& path);

// Deflate cannot shrink data by more than this factor.
inline constexpr u64 deflate_ratio = 1032;

}  // namespace ulplab::read
