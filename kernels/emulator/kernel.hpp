// A kernel that runs on the host, with the bits that it has on an H100.
#pragma once

#include "kernels/device/compiler.hpp"
#include "kernels/emulator/program.hpp"

namespace ulplab::emulator {

inline constexpr int architecture = 90;

// Each case is a launch of one thread, with its own copy of one buffer.
struct Launch {
  // Eight bytes of the kernel's arguments.
  struct Argument {
    u64 value;
    bool is_place = false;  // It points to this word of the buffer.
  };

  std::vector<Argument> arguments;
  std::vector<u64> buffer;
  std::vector<size_t> inputs;  // The words that differ between the cases.
  std::vector<size_t> outputs;
  std::optional<Format> format;  // Of both, if they are numbers. Then all NaNs count as one result.
  size_t numbers = 0;            // How many of the inputs a message names.
};

class Kernel {
 public:
  // It throws NoBits if it cannot follow the PTX, or what ptxas makes of it.
  Kernel(gpu::Source source, std::string_view name, Launch launch);

  // Both have the words of one case after another. It throws NoBits if ptxas could make a result differ, or
  // an instruction runs that is not modelled.
  void run(std::span<const u64> inputs, std::span<u64> outputs) const;

 private:
  struct Cases;

  void try_choices(Cases& cases, std::vector<int> choices, size_t changed) const;

  Launch launch_;
  u64 address_;  // Of the buffer.
  Program program_;
};

}  // namespace ulplab::emulator
