// Subjects, compiled or loaded for a device.
#pragma once

#include "experiments/math/subjects.hpp"

namespace ulplab::math {

struct Prepared {
  std::optional<std::string> skipped;  // Why it cannot run on this device.
  std::string implementation;
  bool flushes = false;  // Its code turned on flush-to-zero.
  std::function<std::unique_ptr<Engine>(const Criteria&)> engine;
  Tracer trace;
  // Of the user's files, which the options only name.
  std::function<std::string()> fingerprint = [] { return std::string(); };
};

// One for each subject. All are compiled before any is run, so a mistake in the last is refused at once.
std::vector<Prepared> prepare(std::span<const Subject> subjects, const std::optional<std::string>& library,
                              const Device& device);

}  // namespace ulplab::math
