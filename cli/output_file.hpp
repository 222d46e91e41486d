// A destination that is checked before the work starts, and then gets all of its text or none.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace ulplab::cli {

class OutputFile {
 public:
  // "-" is standard output. Refuses a path that cannot be written, or that is one of the files `in_use`.
  OutputFile(const std::string& path, std::span<const std::string> in_use);

  void write(std::string_view text) const;

 private:
  [[nodiscard]] std::filesystem::path temporary() const;

  std::string name_;
  std::filesystem::path target_;  // With links followed, so that a link stays a link.
  bool stream_ = true;            // A device or a pipe, which is written in place.
};

// With those above it. Throws an InputError.
void make_folder(const std::string& path);

}  // namespace ulplab::cli
