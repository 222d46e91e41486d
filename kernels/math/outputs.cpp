#include "kernels/math/outputs.hpp"

#include "kernels/device/host_machine.hpp"
#include "kernels/math/kept_outputs.hpp"
#include "lab/failure.hpp"
#include "lab/memory.hpp"
#include "lab/names.hpp"

namespace ulplab::math {

Tensor Callable::result_for(std::span<const Tensor> given) const {
  Tensor result = call(given);
  if (!same_places(result.shape, given[0].shape))
    throw InputError("the function must be elementwise, but it turned {} into {}", shape_text(given[0].shape),
                     shape_text(result.shape));
  if (result.format != format)
    throw InputError("the function was given {0} and returned {1}; have it round its result to {0}",
                     name_of(format), name_of(result.format));
  if (result.gpu != given[0].gpu)
    throw InputError("the function returned its result on another device than that of its arguments");
  return result;
}

void refuse_changed_outputs() {
  throw MachineError(
      "there is no room to keep all the function's outputs, and it gave others when it had the same inputs "
      "again; take fewer with `range` or `samples`");
}

std::unique_ptr<Outputs<u64>> host_outputs(const Callable& callable) {
  return kept_outputs<HostMachine, u64>(callable, {std::nullopt, 1 << 20, [] { return memory_limit() / 4; }});
}

}  // namespace ulplab::math
