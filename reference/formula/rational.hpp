// The parts of a formula that are rational, without error. Private to reference/.
#pragma once

#include <memory>

#include "reference/formula/operations.hpp"
#include "reference/formula/truth.hpp"

namespace ulplab::reference {

class Rationals {
 public:
  explicit Rationals(const FormulaCall& call) : call_(call) {}

  // Nothing if the node uses more than + * / and signs, divides by 0, or has grown too long.
  Known interval(int node, Precision precision);

 private:
  using Value = std::shared_ptr<__mpq_struct>;

  Value value(int node);
  Value compute(const Node& node);

  FormulaCall call_;
  std::map<int, Value> values_;
};

}  // namespace ulplab::reference
