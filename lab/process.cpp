#include "lab/process.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lab/failure.hpp"
#include "lab/text.hpp"

namespace ulplab {
namespace {

// Never returns. Between fork and exec only the calls that are safe in a signal handler may be made. If any
// fails, its errno goes to `report`, which a successful exec closes.
[[noreturn]] void become(const char* program, char* const* words, const char* output, bool with_errors,
                         pid_t parent, int report) {
  // However the parent ends, even by SIGKILL, the child must not run on. The parent may be gone already.
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  const int file = open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (getppid() == parent && file >= 0 && dup2(file, STDOUT_FILENO) >= 0 &&
      (!with_errors || dup2(file, STDERR_FILENO) >= 0))
    execvp(program, words);
  const int error = errno;
  _exit(write(report, &error, sizeof error) < 0 ? 126 : 127);
}

}  // namespace

Ended run_process(const std::string& program, std::vector<std::string> words, const std::string& output,
                  bool with_errors) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  const pid_t parent = getpid();
  std::array report{-1, -1};
  const pid_t child = pipe2(report.data(), O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;
  if (child == 0) become(program.c_str(), pointers.data(), output.c_str(), with_errors, parent, report[1]);
  int status = 0;
  rusage usage{};
  int error = child < 0 || wait4(child, &status, 0, &usage) != child ? errno : 0;
  if (int reported = 0; ::read(report[0], &reported, sizeof reported) > 0) error = reported;
  for (const int end : report) close(end);
  if (error != 0)
    throw MachineError("cannot run {}{}: {}", printable(words[0]),
                       with_errors ? "" : " into '" + printable(output) + "'",
                       std::generic_category().message(error));
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          1024 * static_cast<double>(usage.ru_maxrss)};
}

}  // namespace ulplab
