#include "kernels/device/context.hpp"

#include <dlfcn.h>

namespace ulplab {
namespace {

// The driver's own current context is kept, since cudaSetDevice would start a GPU that the caller never used.
// A process that has not loaded the driver has none.
template <class Argument>
bool call_driver(const char* name, Argument argument) {
  const std::unique_ptr<void, int (*)(void*)> driver(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD),
                                                     dlclose);
  return driver && reinterpret_cast<int (*)(Argument)>(dlsym(driver.get(), name))(argument) == 0;
}

}  // namespace

ContextGuard::ContextGuard(const Context& context) {
  if (void* current = nullptr; call_driver("cuCtxGetCurrent", &current)) driver_context_ = current;
  if (context.stream != nullptr) wait_for_stream(context.stream);
  if (context.threads > 0) omp_set_num_threads(context.threads);
  if (context.interruption) interruption = &context.interruption;
}

ContextGuard::~ContextGuard() {
  omp_set_num_threads(threads_);
  interruption = interruption_;
  if (driver_context_) call_driver("cuCtxSetCurrent", *driver_context_);
}

}  // namespace ulplab
