#include "cli/faults.hpp"

#include <atomic>
#include <csignal>
#include <cstring>
#include <vector>

#include <unistd.h>

namespace ulplab::cli {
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
  if (in_subject != 0) end_the_run(strsignal(signal));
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

void run_watching_for_faults(const std::function<void()>& subject) {
  thread_local const FaultWatch watch;
  in_subject = 1;
  [&]() noexcept { subject(); }();  // An exception that the subject lets out is a fault too.
  in_subject = 0;
}

}  // namespace ulplab::cli
