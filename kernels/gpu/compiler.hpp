// CUDA text to machine code, through NVRTC. This needs no GPU.
#pragma once

#include <compare>
#include <span>
#include <string>
#include <vector>

namespace ulplab::gpu {

struct Source {
  std::string text;  // It may include the headers that CMakeLists.txt embeds, and the toolkit's.
  int architecture = 0;
  std::vector<std::string> flags;  // The user's.

  auto operator<=>(const Source&) const = default;
};

// The cubin. Each source is compiled once in a process; any thread may ask.
const std::vector<char>& compiled(const Source& source);

struct Header {
  const char* name;
  const char* text;
};

// Defined in a file that the build generates.
std::span<const Header> embedded_headers();

}  // namespace ulplab::gpu
