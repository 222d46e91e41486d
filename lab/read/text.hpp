// Arrays written as text.
#pragma once

#include <string_view>

#include "lab/failure.hpp"
#include "lab/read/read.hpp"

namespace ulplab::read {

inline constexpr u64 text_limit = 1ULL << 30;

// A line that is neither blank nor a comment, without its trailing comment.
struct Line {
  size_t number;
  std::string_view text;
};

// Gathers the numbers of one text, and words its refusals.
class Numbers {
 public:
  Numbers(std::string name, std::optional<Format> stored, const Options& options);

  // False, with nothing added, if the text is not a number.
  bool add(std::string_view text);

  // Refuses the number just added, if it must be finite and is not.
  void check_last(size_t line, std::string_view text) const;

  // One dimension, unless a shape is given.
  Loaded finish(std::optional<std::vector<u64>> shape, std::vector<std::string> notes);

  [[nodiscard]] size_t size() const { return values_.size(); }
  [[nodiscard]] const std::string& name() const { return name_; }

  template <class... Args>
  [[noreturn]] void refuse(size_t line, fmt::format_string<Args...> cause, Args&&... args) const {
    throw InputError("{}, line {}: {}", name_, line, fmt::format(cause, std::forward<Args>(args)...));
  }

  // Refuses a word that stands where a number should. `advice` is added if nothing better is known.
  [[noreturn]] void refuse_word(size_t line, std::string_view word, std::string_view advice = "") const;

 private:
  std::string name_;
  Format stored_;
  Format format_;
  bool finite_;
  bool takes_booleans_;
  size_t booleans_ = 0;
  bool guessed_;
  bool lossy_ = false;
  std::vector<double> values_;
  u64 changed_ = 0;
  u64 overflowed_ = 0;
};

Loaded read_text(std::string text, const std::string& name, const Argument& argument, const Options& options);

// Whether the text opens like a list that Python, NumPy, PyTorch or MATLAB prints.
bool opens_brackets(std::string_view text);

Loaded read_brackets(std::span<const Line> lines, Numbers& numbers);

// `caption` is the last comment above the numbers, which may name the columns.
Loaded read_table(std::span<const Line> lines, std::optional<Line> caption, Numbers& numbers,
                  const Argument& argument, const Options& options);

// True or false, in any case.
bool is_boolean(std::string_view word);

// Whether any word of the text is a number, starts like one, or stands for a missing one.
bool holds_numbers(std::string_view text);

}  // namespace ulplab::read
