#pragma once

#include <functional>

namespace ulplab::cli {

// If a user's code faults, the process ends with a message and status 3.
void run_watching_for_faults(const std::function<void()>& subject);

}  // namespace ulplab::cli
