// A user's tensor as an experiment takes it, and what a record keeps of it.
#pragma once

#include "kernels/device/device.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/record.hpp"
#include "lab/text.hpp"

namespace ulplab {

// What became of the values on their way from a file, or into the working format.
struct Reading {
  u64 changed = 0;     // By rounding.
  u64 overflowed = 0;  // Those of them that are no longer finite.
  std::vector<std::string> notes;
  bool raw = false;      // It has no shape of its own.
  bool guessed = false;  // Nobody named its format.
  bool lossy = false;    // It had more precision than its format keeps.
  bool whole = false;    // Its type was an integer's or a boolean's.
  bool boolean = false;
  bool text_file = false;
  std::string source;  // How a message names the file.
};

struct Input {
  Tensor tensor;
  std::string name;  // For the record: where `verify` finds it again.
  Reading reading;

  // For details.inputs.
  [[nodiscard]] Json json(std::string_view label) const;
};

// Gives raw bytes a shape.
void reshape(Input& input, const Extents& shape, std::string_view label);

// Rounds its values, and notes how many that changed.
void round_input(Input& input, Format format);

// Takes the input to be in a narrower format, if that holds all its values.
void narrow_if_exact(Input& input, Format format);

// That in which to work on it: the one asked for, or else its own, or with a note f32, if nothing works in
// its own.
Format working_format(Input& input, std::optional<Format> asked);

// The keys of an input's name and hash in a row's params.
struct Keys {
  std::string name;
  std::string hash;
};

// input and hash for index 0, and then input2 and hash2, and so on.
Keys input_keys(size_t index);
inline Keys rhs_keys() { return {"rhs", "rhs_hash"}; }
inline Keys start_keys() { return {"c", "c_hash"}; }

// Those that the params have, in the order of the inputs.
std::vector<Keys> keys_in(const Json& params);

inline std::string hash_text(u64 hash) { return fmt::format("{:016x}", hash); }

struct Provenance {
  Json params = Json::object();
  Json inputs = Json::array();

  // Notes the input, and gives its values on the host, rounded to the format if there is one. They may be the
  // user's own memory.
  Array take(Input input, std::optional<Format> format, const Keys& keys, std::string_view label = "");
};

}  // namespace ulplab
