#include "kernels/user/library.hpp"

#include <atomic>
#include <csignal>
#include <cstring>
#include <vector>

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include "lab/failure.hpp"
#include "lab/text.hpp"

namespace ulplab::user {
namespace {

thread_local volatile std::sig_atomic_t in_subject = 0;

[[noreturn]] void end_the_run(const char* cause) {
  // The first thread to fault speaks for all.
  static std::atomic_flag speaking;
  while (speaking.test_and_set()) pause();
  for (const char* text : {"ulplab: the subject faulted on the CPU: ", cause, "\n"}) {
    if (write(STDERR_FILENO, text, std::strlen(text)) < 0) break;
  }
  _exit(3);
}

void on_fault(int signal) {
  if (in_subject != 0) end_the_run(sigdescr_np(signal));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// The handler has a stack of its own, for the fault may be that the thread's is full.
struct FaultWatch {
  std::vector<char> stack = std::vector<char>(1 << 16);

  FaultWatch() {
    const stack_t spare{stack.data(), 0, stack.size()};
    sigaltstack(&spare, nullptr);
    struct sigaction action{};
    action.sa_handler = on_fault;
    action.sa_flags = SA_ONSTACK;
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP})
      sigaction(signal, &action, nullptr);
  }
  FaultWatch(const FaultWatch&) = delete;
  FaultWatch& operator=(const FaultWatch&) = delete;
  // exit() destroys the calling thread's objects first.
  ~FaultWatch() {
    if (in_subject != 0) end_the_run("it called exit");
    const stack_t none{nullptr, SS_DISABLE, 0};
    sigaltstack(&none, nullptr);
  }
};

}  // namespace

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
  thread_local const FaultWatch watch;
  std::fenv_t own{};
  std::fegetenv(&own);
  std::fesetenv(&mode_);
  in_subject = 1;
  [&]() noexcept { work(); }();  // An exception that the subject lets out is a fault too.
  in_subject = 0;
  std::fesetenv(&own);
}

bool Library::flushes() const {
  volatile float least = 0x1p-126F;
  guarded([&] { least = least / 2; });
  return least == 0;
}

}  // namespace ulplab::user
