#include "kernels/user/cache.hpp"

#include <cstdlib>

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#include "lab/files.hpp"

namespace ulplab::user {
namespace {

std::filesystem::path cache_folder() {
  for (const auto& [name, below] :
       {std::pair("ULPLAB_CACHE", ""), {"XDG_CACHE_HOME", "ulplab"}, {"HOME", ".cache/ulplab"}}) {
    if (const char* value = std::getenv(name); value != nullptr && *value != 0)
      return std::filesystem::path(value) / below;
  }
  return {};
}

}  // namespace

// Two unrelated hashes and the length.
std::string digest(std::string_view bytes) {
  return fmt::format("{:016x}{:08x}{:08x}", std::hash<std::string_view>()(bytes),
                     crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()), bytes.size());
}

std::string cached(std::string_view key, const std::function<std::string()>& build) {
  const std::filesystem::path folder = cache_folder();
  if (folder.empty()) return build();
  const std::string name = digest(key);
  const std::string entry = file_bytes(folder / name);
  const auto seal = [&](const std::string& bytes) { return digest(name + bytes); };
  std::string bytes = entry.substr(std::min(entry.size(), name.size()));
  if (entry.starts_with(seal(bytes))) return bytes;

  bytes = build();
  // A rename is atomic, so another process never sees half an entry.
  const std::filesystem::path draft = folder / fmt::format("{}.{}", name, syscall(SYS_gettid));
  std::error_code ignored;
  if (write_file(draft, seal(bytes) + bytes)) std::filesystem::rename(draft, folder / name, ignored);
  std::filesystem::remove(draft, ignored);
  return bytes;
}

}  // namespace ulplab::user
