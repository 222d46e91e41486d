// The entry of `ulplab`, and, with ULPLAB_EXPERIMENT defined, of `ulplab-math` and its like.
#include <string>
#include <vector>

#include "cli/run.hpp"

int main(int argc, char** argv) {
  std::vector<std::string> arguments;
#ifdef ULPLAB_EXPERIMENT
  arguments.emplace_back(ULPLAB_EXPERIMENT);
#endif
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  return ulplab::cli::run(arguments);
}
