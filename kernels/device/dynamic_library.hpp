// One of CUDA's libraries, loaded when it is first needed: linking them would add 0.16 s and 290 MB to every
// start.
#pragma once

#include <optional>
#include <string>

#include <dlfcn.h>

#include "kernels/device/device.hpp"
#include "lab/failure.hpp"

namespace ulplab::gpu {

class DynamicLibrary {
 public:
  // The functions that we call are the same in CUDA 12 and 13, so the finder's may be of either.
  DynamicLibrary(const char* name, int version)
      : handle_(dlopen(library_finder()(name).value_or(fmt::format("lib{}.so.{}", name, version)).c_str(),
                       RTLD_LAZY)) {
    if (handle_ == nullptr) missing_ = dlerror();
  }

  // The loader's words, if it could not be loaded.
  [[nodiscard]] const std::optional<std::string>& missing() const { return missing_; }

  [[nodiscard]] void* symbol(const char* name) const {
    void* const address = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
    if (address == nullptr) throw MachineError("{} is missing. {}", name, missing_.value_or(""));
    return address;
  }

  // The function's status, which is 0 for success.
  template <class Function, class... Arguments>
  // NOLINTNEXTLINE(modernize-use-nodiscard): a destructor cannot use it.
  int attempt(const char* name, Arguments... arguments) const {
    return static_cast<int>(reinterpret_cast<Function*>(symbol(name))(arguments...));
  }

  template <class Function, class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    if (const int status = attempt<Function>(name, arguments...); status != 0)
      throw MachineError("{} failed with status {}", name, status);
  }

 private:
  void* handle_;
  std::optional<std::string> missing_;
};

}  // namespace ulplab::gpu
