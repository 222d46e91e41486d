// From the options to the question that they ask.
#pragma once

#include "experiments/judge/judge.hpp"

namespace ulplab::judge {

struct Setup {
  Question question;
  Provenance provenance;
  bool on_gpu = false;  // The truth was found there.
};

// The tensor's memory, if it is on the GPU in use and has the bytes of `values`, which were read from it.
const std::byte* already_on_gpu(const Tensor& tensor, const Array& values, const Settings& settings);

Setup set_up(const Options& options, const Settings& settings);

}  // namespace ulplab::judge
