// One line of progress on standard error, if that is a terminal and the work takes a while.
#pragma once

#include <cstdio>
#include <string_view>

#include <fmt/format.h>
#include <unistd.h>

#include "lab/stopwatch.hpp"

namespace ulplab::cli {

class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (shown_) std::fputs("\r\033[K", stderr);
  }

  void operator()(std::string_view activity, double fraction) {
    if (!terminal_ || watch_.seconds() < next_) return;
    next_ = watch_.seconds() + 0.2;
    shown_ = true;
    fmt::print(stderr, "\r\033[K{:3.0f}%  {}  ({:.0f} s)", 100 * fraction, activity, watch_.seconds());
  }

 private:
  Stopwatch watch_;
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
  double next_ = 0.5;
};

}  // namespace ulplab::cli
