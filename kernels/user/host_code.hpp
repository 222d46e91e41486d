// A user's code, built by the host's compiler.
#pragma once

#include <variant>

#include "kernels/math/engine.hpp"

namespace ulplab::user {

// $CXX, or else c++, with its version.
std::string host_compiler();

// Why it cannot run here, if it is CUDA's flags or functions that it needs.
using HostBuild = std::variant<math::HostCode, std::string>;

// Any thread may call it.
HostBuild build_on_host(const Code& code, const std::vector<std::string>& flags);

std::string host_fingerprint(const Code& code, const std::vector<std::string>& flags);

}  // namespace ulplab::user
