// No figure rests on a screen alone: a sample of it is held to MPFR, and a contradiction is a MachineError.
#pragma once

#include "experiments/measure/results.hpp"

namespace ulplab {

// To about 2^-39 of an ULP of binary64, or unknown, from MPFR's judgement of a double. It is quicker if the
// guess is the nearest.
DoubleDouble precise_truth(const std::function<std::optional<reference::Decision>(double got)>& decide,
                           double guess);

// The two must overlap. Returns whether both were known.
bool audit_estimate(DoubleDouble estimate, DoubleDouble precise, u64 index);

// Up to `most` indices below `count`.
std::vector<u64> audit_sample(u64 count, u64 seed, u64 most = 32);

// At each of their `audits` the screen must hold the truth, and the tally the error.
void audit(const Results& results, const Tally& tally);

[[noreturn]] void fail_audit(u64 index);

}  // namespace ulplab
