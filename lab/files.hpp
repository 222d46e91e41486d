// Whole files, and a folder for those that are not kept.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace ulplab {

// Empty if it cannot be read.
std::string file_bytes(const std::filesystem::path& path);

// With the folders above it. Returns whether it was written.
bool write_file(const std::filesystem::path& path, std::string_view bytes);

// A new folder that only its owner can enter, and that is removed with its files.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  // Returns the path.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::string write(const std::string& name, std::string_view bytes) const;
  [[nodiscard]] std::string read(const std::string& name) const { return file_bytes(path(name)); }

 private:
  std::filesystem::path folder_;
};

}  // namespace ulplab
