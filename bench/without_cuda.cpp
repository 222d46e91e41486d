#include "bench/bench.hpp"
#include "lab/failure.hpp"

ulplab::bench::Measurements ulplab::bench::launches_on_gpu(const Settings& /*settings*/) {
  throw MachineError("this build has no CUDA");
}
