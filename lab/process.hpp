// Runs a program, with no shell between. It ends if this process does.
#pragma once

#include <string>
#include <vector>

namespace ulplab {

struct Ended {
  int status;  // 128 plus the signal, if one killed it.
  double peak_bytes;
};

// `words` starts with the program's name. Its standard output replaces the file `output`, and its standard
// error goes there too if `with_errors`.
Ended run_process(const std::string& program, std::vector<std::string> words, const std::string& output,
                  bool with_errors = false);

}  // namespace ulplab
