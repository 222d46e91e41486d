// Turns instructions into steps. A value of up to 32 bits is a narrow word with zeros above it, and a
// predicate that holds is all ones.
#pragma once

#include <bit>
#include <map>

#include "kernels/emulator/program.hpp"
#include "lab/vectors.hpp"
#include "ulplab/detail/rounding.hpp"

namespace ulplab::emulator {

template <class T>
using WordFor = std::conditional_t<sizeof(T) == 8, u64, u32>;

template <class T>
ULPLAB_HD T lane(const void* row, size_t i) {
  return std::bit_cast<T>(static_cast<const WordFor<T>*>(row)[i]);
}

ULPLAB_HD u32 mask_if(bool holds) { return holds ? ~0U : 0; }

// A narrow mask, in a word of either width.
template <class Word>
ULPLAB_HD Word as_wide_as(u32 mask) {
  return static_cast<Word>(i64{static_cast<int>(mask)});
}

// Any NaN is the GPU's own.
ULPLAB_HD u32 word_of(float x) { return x == x ? std::bit_cast<u32>(x) : 0x7fffffff; }

class Assembler {
 public:
  explicit Assembler(const Listing& listing);

  Program take() { return std::move(program_); }

  Slot constant(u64 value, int bits);

  // The operand's low bits. Writing extends the value if the register is wider.
  Slot read(Operand operand, int bits);
  void write(Operand operand, Slot value, Type type);

  // From a value of the type to so many bits.
  Slot resized(Slot value, Type type, int bits);

  Slot select(Slot condition, Slot a, Slot b);
  Slot either(u64 doubt, Slot a, Slot b);

  // Of elements of one width, the least significant first.
  Slot packed(std::span<const Slot> elements, int bits);
  Slot element(Slot value, int index, int bits);

  Slot add(Step step, bool wide);

  // Calls the function for every thread, also those that are not in the block, so it must never trap.
  template <class Function>
  Slot apply(const Function& function, std::vector<Slot> from, int rounding = FE_TONEAREST) {
    return typed(function, &Function::operator(), std::move(from), rounding);
  }

  [[nodiscard]] const Listing& listing() const { return *listing_; }
  [[nodiscard]] int own_row(u64 address) const;

 private:
  template <class Function, class Result, class... Arguments>
  Slot typed(const Function& function, Result (Function::* /*signature*/)(Arguments...) const,
             std::vector<Slot> from, int rounding) {
    const auto run = [function](const Batch& batch, void* to, const Step::Rows& rows) {
      vectorized([&] {
        loop<Result, Arguments...>(function, batch.count, static_cast<WordFor<Result>*>(to), rows,
                                   std::index_sequence_for<Arguments...>());
      });
    };
    return add({run, {}, std::move(from), rounding}, sizeof(Result) == 8);
  }

  // No step writes a row that it reads.
  template <class Result, class... Arguments, class Function, size_t... K>
  static void loop(const Function function, size_t count, WordFor<Result>* __restrict to,
                   const Step::Rows rows, std::index_sequence<K...> /*places*/) {
#pragma omp simd
    for (size_t i = 0; i < count; ++i)
      to[i] = std::bit_cast<WordFor<Result>>(function(lane<Arguments>(rows[K], i)...));
  }

  void add_steps(const Instruction& instruction);
  void assemble(const Block& block);
  void share_rows(Program::Block& block);

  const Listing* listing_;
  Program program_;
  std::map<std::pair<bool, u64>, Slot> constants_;
  std::map<int, Slot> homes_;  // Of the registers that pass between blocks.
  std::array<u32, 2> home_count_{};
  std::map<int, Slot> values_;  // That the current block has made.
  u32 made_ = 0;
};

// Each gives whether the instruction is of its kind.
bool add_integer(Assembler& to, const Instruction& instruction);
bool add_floating(Assembler& to, const Instruction& instruction);
bool add_unit(Assembler& to, const Instruction& instruction);
bool add_comparison(Assembler& to, const Instruction& instruction);
bool add_conversion(Assembler& to, const Instruction& instruction);
bool add_movement(Assembler& to, const Instruction& instruction);

// Subnormals become zeros, if the instruction says so.
Slot flushed(Assembler& to, const Instruction& instruction, Slot value, Format format);

// An f32 result is flushed if it would be subnormal with an unbounded exponent, which `large`, 2^24 times it,
// shows.
Slot flushed_if_tiny(Assembler& to, Slot result, Slot large);

// The value as an f64, with a NaN's sign and payload.
Slot widened(Assembler& to, Slot value, Format format);

// To [0, 1], with 0 for a NaN.
Slot saturated(Assembler& to, Slot value, Format format);

// By the instruction's modifier, to nearest if it has none: the mode of <cfenv>, and the laboratory's own.
struct Mode {
  int host;
  Rounding rounding;
};
Mode mode_of(const Instruction& instruction);

}  // namespace ulplab::emulator
