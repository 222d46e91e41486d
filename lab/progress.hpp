#pragma once

#include <functional>
#include <string_view>

namespace ulplab {

// Told what is being done and what fraction of it is finished. It is called from one thread only.
using Progress = std::function<void(std::string_view activity, double fraction)>;

inline void no_progress(std::string_view /*activity*/, double /*fraction*/) {}

}  // namespace ulplab
