#include "lab/process.hpp"

#include <algorithm>
#include <system_error>

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lab/failure.hpp"
#include "lab/text.hpp"

namespace ulplab {

Ended run_process(const std::string& program, std::vector<std::string> words, const std::string& output,
                  bool with_errors) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                   0666);
  if (with_errors) posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  int error = posix_spawnp(&child, program.c_str(), &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  rusage usage{};
  if (error == 0 && wait4(child, &status, 0, &usage) != child) error = errno;
  if (error != 0)
    throw MachineError("cannot run {}{}: {}", printable(words[0]),
                       with_errors ? "" : " into '" + printable(output) + "'",
                       std::generic_category().message(error));
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          1024 * static_cast<double>(usage.ru_maxrss)};
}

}  // namespace ulplab
