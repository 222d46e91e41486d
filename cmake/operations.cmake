# Lists the operations of `ulplab judge`: NAME.cpp in their folder defines NAME_operation().
file(GLOB operation_files CONFIGURE_DEPENDS experiments/judge/operations/*.cpp)
list(TRANSFORM operation_files REPLACE "^.*/(.*)\\.cpp$" "\\1_operation" OUTPUT_VARIABLE operations)
list(JOIN operations "();\nOperation " declarations)
list(JOIN operations ", " makers)
file(CONFIGURE OUTPUT generated/operation_list.hpp CONTENT [[
#pragma once
#include <array>
namespace ulplab::judge {
struct Operation;
Operation @declarations@();
inline constexpr std::array operation_makers{@makers@};
}
]] @ONLY)
target_include_directories(ulplab_experiments SYSTEM PUBLIC "${PROJECT_BINARY_DIR}/generated")
