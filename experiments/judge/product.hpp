// What matmul and linear share: two factors, which may have scales, and the arrays that they were quantised
// from.
#pragma once

#include "experiments/judge/definition.hpp"

namespace ulplab::judge {

// Of the first two inputs. `finish` makes the operation's result of their product.
std::unique_ptr<Problem> product_problem(const Question& question, bool transposed_b,
                                         const std::function<Value(Definition&, const Value&)>& finish);

}  // namespace ulplab::judge
