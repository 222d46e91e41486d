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
};

std::unique_ptr<Posed> pose(const Options& options, const Settings& settings);

read::Loaded read_output(const std::string& text, const Posed& posed, const Options& options);

}  // namespace ulplab::judge
