// How a caller that must live on, such as Python at Ctrl-C, stops long work.
#pragma once

#include <functional>

namespace ulplab {

// It throws if the work is to stop. It is called often, and only in the caller's own thread.
using Interruption = std::function<void()>;

// Set by a ContextGuard.
inline thread_local const Interruption* interruption = nullptr;

inline void allow_interruption() {
  if (interruption != nullptr) (*interruption)();
}

}  // namespace ulplab
