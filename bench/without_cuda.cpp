#include "bench/bench.hpp"
#include "lab/failure.hpp"

namespace ulplab::bench {

Measurements launches_on_gpu(const Settings& /*settings*/) { throw MachineError("this build has no CUDA"); }
Measurements compare_on_gpu(const Settings& settings) { return launches_on_gpu(settings); }
BareSweep bare_sweep() { throw MachineError("this build has no CUDA"); }

}  // namespace ulplab::bench
