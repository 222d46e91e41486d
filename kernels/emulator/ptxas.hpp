// What ptxas does to a kernel's arithmetic after the PTX, as far as that changes its bits. Each rule was read
// from its machine code, and confirmed on a GPU.
#pragma once

#include "kernels/emulator/listing.hpp"

namespace ulplab::emulator {

// The flags are NVRTC's.
void follow_ptxas(Listing& listing, const std::vector<std::string>& flags);

// Whether it is arithmetic on two numbers that names no rounding.
bool is_loose(const Instruction& own);

// Its part that fuses products with sums, and with powers of two. The listing is simplified, and `varying`
// says of each register whether it may depend on the kernel's arguments.
void contract(Listing& listing, const std::vector<bool>& varying);

// Throws NoBits if what it fuses depends on a loop that it may unroll, or a test that it may settle.
void refuse_doubtful_fusion(const Listing& listing, const std::vector<bool>& varying);

}  // namespace ulplab::emulator
