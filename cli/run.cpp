#include "cli/run.hpp"

#include <array>
#include <cstdio>
#include <new>

#include "cli/arguments.hpp"
#include "cli/faults.hpp"
#include "kernels/user/library.hpp"
#include "lab/failure.hpp"
#include "lab/text.hpp"

namespace ulplab::cli {
namespace {

int execute(const std::vector<std::string>& arguments) {
  user::set_runner(run_watching_for_faults);
  const std::array commands{math_command(),   sum_command(),    ieee_command(),    lu_command(),
                            matmul_command(), judge_command(),  compare_command(), quantize_command(),
                            all_command(),    verify_command(), diff_command()};
  const Command* command = parse_arguments(arguments, commands);
  return command == nullptr ? 0 : command->execute(arguments);
}

int complain(const char* message, int status) {
  std::fprintf(stderr, "ulplab: %s\n", printable(message, "\t\n").c_str());
  return status;
}

}  // namespace

std::vector<std::string>& own_command() {
  static std::vector<std::string> words{"/proc/self/exe"};
  return words;
}

int run(const std::vector<std::string>& arguments) {
  try {
    return execute(arguments);
  } catch (const InputError& error) {
    return complain(error.worded().as_flags.c_str(), 2);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", 3);
  } catch (const std::exception& error) {
    return complain(error.what(), 3);
  }
}

}  // namespace ulplab::cli
