// The judge's arrays, read and checked.
#pragma once

#include "experiments/judge/judge.hpp"
#include "experiments/judge/operation.hpp"

namespace ulplab::judge {

// The keys of the inputs' names and hashes in a row's params.
inline constexpr auto input_keys = std::to_array<std::pair<const char*, const char*>>(
    {{"input", "hash"}, {"input2", "hash2"}, {"input3", "hash3"}, {"input4", "hash4"}});

struct Posed {
  Question question;
  Provenance provenance;
  std::unique_ptr<Problem> problem;  // It refers to the question.
  size_t guessed = 0;                // Inputs whose format nobody named,
  bool changed = false;              // whether rounding changed any of those,
  bool lossy = false;                // and whether any had more precision.
};

std::unique_ptr<Posed> pose(const Options& options, const Settings& settings);

// Whether outputs whose digits show f64 mean that the inputs, which were only guessed to be f32, are f64 too.
// If the inputs' digits do not say, it asks.
bool inputs_are_f64(const Posed& posed, std::span<const read::Loaded> outputs, const Options& options);

read::Loaded read_output(const std::string& text, const Posed& posed, const Options& options);

}  // namespace ulplab::judge
