// The one reader of array arguments. docs/arrays.md describes what it accepts.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lab/array.hpp"
#include "lab/names.hpp"

namespace ulplab::read {

struct Options {
  std::optional<Format> format;   // Otherwise a binary file's own type,
  Format untyped = f32;           // or else this, for text, integers and long doubles.
  bool untyped_is_named = false;  // By the user, so it is no guess.
  // The array is under test, so rounding it would erase its errors. Integers and long doubles must be values
  // of f64. Text that no value of `untyped` could have printed is read as f64, and must be a print of that.
  bool under_test = false;
  std::optional<u64> skip_lines;  // Unless it is given, a first row that looks like a heading is refused.
  std::optional<u64>
      skip_footer;                // Lines that are not blank. Unless it is given, a row of totals is refused.
  std::optional<char> delimiter;  // A space stands for any run of blanks.
  bool decimal_comma = false;
  bool skip_empty = false;
  bool whole_table = false;  // Every column is wanted, and the rows must be of one length.
  bool finite = false;       // Text that is not finite in the format is refused, by its line.
  bool booleans = false;     // Text may have true and false, for 1 and 0.
  // It may refuse a sparse matrix's shape, before the matrix is made dense.
  std::function<void(const std::vector<u64>&)> check_shape;
};

// An array argument: `path`, `path:name`, `-` or pasted numbers, with an optional `@format`.
struct Argument {
  explicit Argument(std::string text);

  std::string path;  // Or the pasted text.
  bool pasted = false;
  std::optional<std::string> member;
  std::optional<Stored> stored;
};

struct Loaded {
  Array array;
  std::vector<u64> shape;
  u64 changed = 0;                 // Values that rounding to the format changed.
  u64 overflowed = 0;              // Those of them that are no longer finite.
  std::vector<std::string> notes;  // What was passed over, such as a header.
  bool raw = false;                // The file has no shape of its own.
  bool text = false;
  bool guessed = false;  // Neither the file nor the user named its format.
  bool lossy = false;    // It held more precision than the format keeps, and not just a value's digits.
  bool whole = false;    // Its type was an integer's or a boolean's.
  bool boolean = false;
};

Loaded load(const std::string& text, const Options& options);

}  // namespace ulplab::read
