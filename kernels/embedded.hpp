// The headers that code compiled at run time may include. CMakeLists.txt lists them.
#pragma once

#include <span>

namespace ulplab {

struct Header {
  const char* name;
  const char* text;
};

// Defined in a file that the build generates.
std::span<const Header> embedded_headers();

}  // namespace ulplab
