#include "kernels/user/library.hpp"

#include <atomic>

#include <dlfcn.h>
#include <link.h>

#include "lab/failure.hpp"
#include "lab/parallel.hpp"
#include "lab/text.hpp"

namespace ulplab::user {
namespace {

void run_plainly(const std::function<void()>& subject) { subject(); }

std::atomic<Runner> runner = run_plainly;

}  // namespace

void set_runner(Runner run) { runner = run; }

Library::Library(const std::string& path, bool self_contained) {
  std::fegetenv(&mode_);
  guarded([&] {
    handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | (self_contained ? RTLD_DEEPBIND : 0));
    std::fegetenv(&mode_);
  });
  if (handle_ == nullptr) throw InputError("cannot load {}", printable(dlerror()));
}

void* Library::symbol(const std::string& name) const {
  void* const address = dlsym(handle_, name.c_str());
  void* own = nullptr;
  void* found = nullptr;
  Dl_info unused{};
  dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&own));
  return dladdr1(address, &unused, &found, RTLD_DL_LINKMAP) != 0 && found == own ? address : nullptr;
}

void Library::guarded(const std::function<void()>& work) const {
  const SoundMode own;  // It puts back the mode that was.
  std::fesetenv(&mode_);
  runner.load()(work);
}

bool Library::flushes() const {
  volatile float least = 0x1p-126F;
  guarded([&] { least = least / 2; });
  return least == 0;
}

}  // namespace ulplab::user
