// CUDA text to machine code or to PTX, through NVRTC or nvcc. This needs no GPU.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

namespace ulplab::gpu {

enum class Origin : unsigned char {
  built_in,
  generated,   // Ours, from a user's formula. This and those below are kept on disk, as all PTX is.
  expression,  // A user's, so a failure is bad input.
  file,        // The same, with a file that may have host code in it, which only nvcc accepts.
};

enum class Product : unsigned char { cubin, ptx };

struct Source {
  std::string text;  // It may include the headers that CMakeLists.txt embeds, and the toolkit's.
  int architecture = 0;
  std::vector<std::string> flags;  // The user's.
  Origin origin = Origin::built_in;
  bool specific = false;  // It uses instructions that only this architecture has, as for sm_90a.
  Product product = Product::cubin;

  auto operator<=>(const Source&) const = default;
};

// Of the libraries that this build asks for.
int cuda_major();

// The loader's words, if there is no NVRTC. It is opened when it is first needed.
std::optional<std::string> compiler_missing();
std::string compiler_version();

// Without it, NVRTC is given a user's file too.
bool has_nvcc();

// Whether NVRTC knows this architecture.
bool compiles_for(int architecture);

// Each source is compiled once in a process; any thread may ask.
const std::string& compiled(const Source& source);

// It changes with the code, and with any file that it includes.
std::string fingerprint(const Source& source);

}  // namespace ulplab::gpu
