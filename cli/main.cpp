// The entry of `ulplab`. `ulplab-math` and its like are links to it.
#include <filesystem>
#include <string>
#include <vector>

#include <sys/auxv.h>

#include "cli/run.hpp"

namespace {

// The first name of that form on the way from what was executed to the program itself, so that a user's own
// link to one of ours works too.
std::vector<std::string> experiment_in_name() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is how the kernel gives the path.
  std::filesystem::path path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  for (std::error_code end; !end; path = path.parent_path() / read_symlink(path, end)) {
    for (const std::string name : {"math", "sum", "ieee", "lu", "matmul", "judge", "compare", "quantize"}) {
      if (path.filename() == "ulplab-" + name) return {name};
    }
  }
  return {};
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> arguments = experiment_in_name();
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  return ulplab::cli::run(arguments);
}
