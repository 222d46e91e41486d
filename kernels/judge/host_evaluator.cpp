#include "kernels/device/host_machine.hpp"
#include "kernels/judge/compose.hpp"

namespace ulplab::judge {

std::unique_ptr<Evaluator> host_evaluator(const Program& program) {
  return std::make_unique<Composed<HostMachine>>(program);
}

}  // namespace ulplab::judge
