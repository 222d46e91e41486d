#include "lab/read/source.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include <zlib.h>

#include "lab/text.hpp"

namespace ulplab::read {
namespace {

constexpr size_t piece = size_t{1} << 20;

std::string system_cause() { return std::generic_category().message(errno); }

}  // namespace

std::string extension_of(const std::string& path) {
  const std::filesystem::path name = lowercase(path);
  return name.extension() == ".gz" ? name.stem().extension() : name.extension();
}

Source::Source(std::string name, Pull pull, u64 most_bytes)
    : name_(std::move(name)), pull_(std::move(pull)), most_left_(most_bytes) {}

Source::Source(const std::string& path) : name_(path == "-" ? "standard input" : printable(path)) {
  const bool zipped = lowercase(path).ends_with(".gz");
  if (path != "-" && std::filesystem::is_regular_file(path)) {
    most_left_ = std::filesystem::file_size(path) * (zipped ? deflate_ratio : 1);
    sized_ = !zipped;
  }
  if (zipped) {
    const std::shared_ptr<gzFile_s> file(gzopen(path.c_str(), "rb"), gzclose);
    if (!file) refuse("{}", system_cause());
    pull_ = [file, name = name_](void* bytes, size_t count) {
      const size_t got = gzfread(bytes, 1, count, file.get());
      int status = Z_OK;
      gzerror(file.get(), &status);
      if (status != Z_OK)
        throw InputError("{}: the gzip data is {}", name, status == Z_BUF_ERROR ? "truncated" : "damaged");
      return got;
    };
    return;
  }
  FILE* const opened = path == "-" ? stdin : std::fopen(path.c_str(), "rb");
  if (opened == nullptr) refuse("{}", system_cause());
  pull_ = [file = std::shared_ptr<FILE>(opened, std::fclose), name = name_](void* bytes, size_t count) {
    const size_t got = std::fread(bytes, 1, count, file.get());
    if (std::ferror(file.get()) != 0) throw InputError("{}: {}", name, system_cause());
    return got;
  };
  if (sized_) seek_ = [opened](u64 count) { fseeko(opened, static_cast<off_t>(count), SEEK_CUR); };
}

size_t Source::take(void* bytes, size_t count) {
  size_t got = ahead_.copy(static_cast<char*>(bytes), count);
  ahead_.erase(0, got);
  for (size_t more = 1; got < count && more > 0; got += more)
    more = pull_(static_cast<char*>(bytes) + got, std::min(piece, count - got));
  most_left_ -= std::min<u64>(most_left_, got);
  return got;
}

std::string_view Source::peek(size_t count) {
  std::string bytes(std::max(count, ahead_.size()), '\0');
  const u64 before = most_left_;
  bytes.resize(take(bytes.data(), bytes.size()));
  most_left_ = before;
  ahead_ = std::move(bytes);
  return std::string_view(ahead_).substr(0, count);
}

void Source::expect(__uint128_t bytes, std::string_view what) const {
  if (bytes > most_left_) {
    refuse("it is truncated or damaged: {} should take {} bytes, and {}{} are left", what, bytes,
           sized_ ? "" : "at most ", most_left_);
  }
}

void Source::read(std::span<std::byte> bytes, std::string_view what) {
  if (take(bytes.data(), bytes.size()) < bytes.size()) refuse("it is truncated: it ends inside {}", what);
}

std::string Source::read(size_t count, std::string_view what) {
  expect(count, what);
  std::string bytes(count, '\0');
  read(std::as_writable_bytes(std::span(bytes)), what);
  return bytes;
}

void Source::skip(u64 count, std::string_view what) {
  if (seek_ && count > ahead_.size() && count <= most_left_) {
    seek_(count - ahead_.size());
    ahead_.clear();
    most_left_ -= count;
    return;
  }
  for (; count > 0; count -= std::min<u64>(count, piece)) read(std::min<u64>(count, piece), what);
}

std::string Source::rest(u64 limit) {
  std::string bytes;
  for (size_t got = piece; got == piece;) {
    if (bytes.size() + left().value_or(0) > limit)
      refuse("it is larger than the limit of {} MiB for its kind; save it as .npy", limit >> 20);
    bytes.reserve(bytes.size() + left().value_or(0) + piece);
    bytes.resize(bytes.size() + piece);
    got = take(&bytes[bytes.size() - piece], piece);
    bytes.resize(bytes.size() - piece + got);
  }
  return bytes;
}

}  // namespace ulplab::read
