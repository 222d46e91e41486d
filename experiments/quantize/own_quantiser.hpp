// The user's own codes and scales, against those of a scheme.
#pragma once

#include "experiments/quantize/quantize.hpp"
#include "experiments/quantize/totals.hpp"

namespace ulplab::quantize {

// Those that have a name, and so may be allowed.
const std::vector<std::string>& departure_kinds();

// `ways` are the rules of one scheme that it may follow, and `row` has the inputs.
Row own_quantiser_row(Row row, const Tensor& tensor, const std::vector<Totals>& ways, const Options& options,
                      const Settings& settings);

}  // namespace ulplab::quantize
