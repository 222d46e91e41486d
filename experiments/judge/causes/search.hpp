// Looks for the changes to a reference under which an output passes.
#pragma once

#include "experiments/judge/causes/systematic.hpp"

namespace ulplab::judge {

// The best first. A stale tile is sought `around` the sample. `drifts` are those of a systematic error, which
// a cause must remove.
std::vector<Candidate> search(const Sample& sample, Window around, double budget, const Changes& suspects,
                              std::span<const Drift> drifts);

// An entry of a row's details.causes.
Json cause_json(const Sample& sample, const Candidate& candidate);

}  // namespace ulplab::judge
