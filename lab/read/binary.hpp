// Binary array files.
#pragma once

#include "lab/read/read.hpp"
#include "lab/read/source.hpp"

namespace ulplab::read {

struct Layout {
  enum class Kind : unsigned char { floating, extended, signed_integer, unsigned_integer };

  Kind kind = Kind::floating;
  size_t bytes = 4;
  Format format = f32;  // Of floating values.
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<u64> shape;
};

// Takes the bytes of the layout's values as values of `stored`.
void reinterpret(Layout& layout, Format stored, const Source& source);

// The values that follow in the source.
Loaded read_values(Source& source, const Layout& layout, const Options& options);

Loaded read_raw(Source& source, Format stored, const Options& options);
Loaded read_npy(Source& source, std::optional<Format> stored, const Options& options);
Loaded read_npz(const Argument& argument, const Options& options);
Loaded read_safetensors(Source& source, const Argument& argument, const Options& options);

// Which of a file's arrays the argument means.
std::string chosen_member(const Argument& argument, const std::vector<std::string>& names);

}  // namespace ulplab::read
