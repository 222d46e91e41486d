// The two ways in which a run can fail to produce a record.
#pragma once

#include <stdexcept>
#include <utility>

#include <fmt/format.h>

namespace ulplab {

class Failure : public std::runtime_error {
 public:
  template <class... Args>
  explicit Failure(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)) {}
};

// Bad usage or bad input: exit status 2.
class InputError : public Failure {
 public:
  using Failure::Failure;
};

// The machine could not do it: exit status 3.
class MachineError : public Failure {
 public:
  using Failure::Failure;
};

}  // namespace ulplab
