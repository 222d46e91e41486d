// A reference as its author wrote it, which is where a cause is sought and how it is told.
#pragma once

#include "kernels/graph/evaluator.hpp"
#include "lab/record.hpp"

namespace ulplab::judge {

// Another formula for the operation, or a formula for another.
struct Mistake {
  std::string name;
  bool systematic;
  bool conforming = false;  // No mistake, but as good as the definition.
  int node = 0;
};

struct Written {
  const graph::Sources* sources = nullptr;
  std::vector<int> outputs;
  std::vector<Mistake> mistakes;    // Of the first output.
  std::vector<std::string> labels;  // Of the inputs.
  std::vector<Json> lines;          // By node, where there is source: its file, line, code and backward.
};

}  // namespace ulplab::judge
