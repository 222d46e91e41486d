#include "bench/emulation/trials.hpp"
#include "lab/failure.hpp"

namespace ulplab::bits {

std::vector<u64> hashes_on_gpu(const Trial& /*trial*/, const Gpu& /*gpu*/) {
  throw MachineError("this build has no CUDA");
}

}  // namespace ulplab::bits
