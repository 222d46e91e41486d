// A kernel's PTX, with every call inlined and every name resolved.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/failure.hpp"
#include "ulplab/detail/format.hpp"

namespace ulplab::emulator {

// The emulator cannot give a GPU's bits for this code. The message is why its row is skipped.
class NoBits : public Failure {
 public:
  using Failure::Failure;
};

[[noreturn]] void refuse_instruction(std::string_view name);

template <class T, class... Choices>
constexpr bool is_one_of(const T& value, const Choices&... choices) {
  return ((value == choices) || ...);
}

struct Type {
  char kind;  // 'b', 'u', 's', 'f', or 'p' for a predicate.
  int bits;   // Of one element.
  int count = 1;
  Format format = f32;

  [[nodiscard]] int width() const { return bits * count; }
};

std::optional<Type> type_named(std::string_view name);

// A register, or else a constant.
struct Operand {
  int reg = -1;
  u64 value = 0;

  [[nodiscard]] bool is_constant() const { return reg < 0; }
  bool operator==(const Operand&) const = default;
};

inline Operand constant(u64 value) { return {-1, value}; }

// A vector's elements are listed one by one, an address is a base and an offset, and the carry flag comes
// last. Beside PTX's own there is `either.T d, a, b, doubt`: ptxas may have made d equal to a or to b. And
// `parted` marks a branch that the blocks do not show, and `rolled` a loop that may not be unrolled.
struct Instruction {
  std::string name;  // Such as "mul.ftz.f32".
  std::vector<Operand> to;
  std::vector<Operand> from;

  [[nodiscard]] std::string_view operation() const {
    return std::string_view(name).substr(0, name.find('.'));
  }
  [[nodiscard]] bool has(std::string_view modifier) const;
  [[nodiscard]] std::vector<Type> types() const;
  [[nodiscard]] Type type() const;  // The last, which is that of what it reads.

  // Refuses it if it has any other modifier than these, which are separated by spaces, and its types.
  void allow(std::string_view modifiers) const;

  // Whether it may be left out when nothing reads its results.
  [[nodiscard]] bool is_pure() const;
};

struct Block {
  static constexpr int end = -1;

  std::vector<Instruction> code;
  Operand condition = constant(1);
  int taken = end;
  int otherwise = end;
};

// All state spaces lie in one range of addresses, in words of 32 bits.
struct Memory {
  // Each thread has a copy of its own words, which starts at 0. None belong to the gaps between variables.
  enum class Use : unsigned char { none, read_only, own };

  std::vector<u32> words;
  std::vector<Use> uses;

  u64 allocate(size_t bytes, bool is_own);
  void store(u64 address, u64 value, size_t bytes);
};

struct Parameter {
  u64 address;
  size_t bytes;
};

struct Listing {
  std::vector<Block> blocks;  // The first is the entry.
  std::vector<int> widths;    // Of each register, in bits.
  Memory memory;
  std::vector<Parameter> parameters;

  // What PTX leaves to ptxas, in words. Which NaN an instruction passes on depends on its operands' order
  // there.
  static constexpr u64 sign_of_nan = 0;
  std::vector<std::string> doubts{"the sign of a NaN"};

  Operand new_register(int bits) {
    widths.push_back(bits);
    return {static_cast<int>(widths.size()) - 1};
  }
  Operand new_doubt(std::string text) {
    doubts.push_back(std::move(text));
    return constant(doubts.size() - 1);
  }
};

// Of the kernel of this name.
Listing listing_of(std::string_view ptx, std::string_view kernel);

}  // namespace ulplab::emulator
