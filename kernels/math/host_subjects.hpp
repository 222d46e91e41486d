// The host's counterparts of the catalogue's functions.
#pragma once

#include <optional>
#include <string>

#include "kernels/math/engine.hpp"
#include "kernels/user/library.hpp"

namespace ulplab::math {

// The host's libm function or operator of this catalogue name, if it has one.
std::optional<HostSubject> host_subject(const std::string& name, Format format, int arguments);

// The same, from another library.
std::optional<HostSubject> library_subject(const user::Library& library, const std::string& name,
                                           Format format, int arguments);

// Such as "glibc 2.36".
std::string host_libm();

}  // namespace ulplab::math
