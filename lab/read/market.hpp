// Matrix Market files.
#pragma once

#include "lab/read/text.hpp"

namespace ulplab::read {

// Whether the line is the format's first, which otherwise looks like a comment.
bool is_market_banner(std::string_view line);

// The matrix comes out dense.
Loaded read_market(const Line& banner, std::span<const Line> lines, Numbers& numbers,
                   const Argument& argument, const Options& options);

}  // namespace ulplab::read
