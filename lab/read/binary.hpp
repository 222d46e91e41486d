// Binary array files.
#pragma once

#include <variant>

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
  bool surely_x86 = false;  // Of long doubles.
  bool boolean = false;
  bool packed = false;  // Its codes share bytes. The shape counts the codes.
  std::vector<u64> shape;
};

// Takes the bytes of the layout's values as values of `stored`. The layout must have its shape and its order.
void reinterpret(Layout& layout, Stored stored, const Source& source);

// Refuses a layout that the source cannot hold, or that is past the limit.
u64 checked_count(const Source& source, const Layout& layout);

// The values that follow in the source.
Loaded read_values(Source& source, const Layout& layout, const Options& options);

// A source that stands at the first value of an array.
struct Opened {
  std::shared_ptr<Source> source;
  Layout layout;
  std::vector<std::string> notes;
  bool raw = false;
  std::function<void()> finish = [] {};  // Checks what follows the last value.
};

// Several named arrays, of which one at a time may be open.
struct Archive {
  std::vector<std::string> names;
  std::function<Opened(const std::string& name)> open;
};

// If its codes are packed, its source gives each a byte.
Opened opened_at(std::shared_ptr<Source> source, Layout layout);

Opened open_raw(std::shared_ptr<Source> source, Stored stored);
Opened open_npy(std::shared_ptr<Source> shared, std::optional<Stored> stored);
std::string read_npy_header(Source& source);
Archive open_safetensors(std::shared_ptr<Source> shared, const Argument& argument);

// A model.safetensors.index.json, which names the file that holds each tensor.
Archive open_shards(Source& index, const Argument& argument);

// What scipy.sparse.save_npz writes, made dense. `kind` is "csr" or its like.
Loaded read_sparse(const Archive& parts, std::string_view kind, const std::string& name,
                   const Options& options);

// Text and sparse matrices are read whole.
using Contents = std::variant<Loaded, Opened, Archive>;
Contents open_npz(const Argument& argument, const Options& options);
Contents open(const Argument& argument, const Options& options);

Loaded load(Contents contents, const Argument& argument, const Options& options);
Loaded read_whole(const Opened& opened, const Options& options);

// Which of a file's arrays the argument means.
std::string chosen_member(const Argument& argument, const std::vector<std::string>& names);

}  // namespace ulplab::read
