// The entry of `ulplab`, and, with ULPLAB_EXPERIMENT defined, of `ulplab-math` and its like.
#include <string>
#include <vector>

#include "cli/run.hpp"

int main(int argc, char** argv) {
  std::vector<std::string> arguments(argv + 1, argv + argc);
#ifdef ULPLAB_EXPERIMENT
  arguments.insert(arguments.begin(), ULPLAB_EXPERIMENT);
#endif
  return ulplab::cli::run(arguments);
}
