// Arrays read a piece at a time, so that a binary file in C order is never held whole.
#pragma once

#include "lab/read/binary.hpp"

namespace ulplab::read {

class Stream {
 public:
  // Integers and long doubles become f64, unless the options name a format.
  Stream(Opened opened, Options options);
  explicit Stream(Loaded loaded);

  // Everything but the values. The counts are those of the pieces so far.
  [[nodiscard]] const Loaded& facts() const { return facts_; }
  [[nodiscard]] Format format() const { return facts_.array.format(); }
  [[nodiscard]] u64 size() const { return size_; }

  // The next values in C order, of which there must be so many.
  Array next(size_t count);

 private:
  std::optional<Opened> opened_;  // Without it, `facts_` has the values.
  Options options_;
  Loaded facts_;
  u64 size_;
  u64 done_ = 0;
};

// What an array argument holds: one array, or a whole .npz or .safetensors file.
class Streams {
 public:
  Streams(const std::string& text, const Options& options);

  // Nothing, unless the argument is an archive and names no member.
  [[nodiscard]] const std::vector<std::string>* names() const;

  Stream member(const std::string& name);
  Stream only();  // Once.

 private:
  Argument argument_;
  Options options_;
  Contents contents_;
};

}  // namespace ulplab::read
