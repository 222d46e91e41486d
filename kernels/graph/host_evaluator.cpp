#include "kernels/device/host_machine.hpp"
#include "kernels/graph/machine_evaluator.hpp"

namespace ulplab::graph {

std::unique_ptr<Evaluator> host_evaluator(const Sources& sources) {
  return std::make_unique<MachineEvaluator<HostMachine>>(sources);
}

}  // namespace ulplab::graph
