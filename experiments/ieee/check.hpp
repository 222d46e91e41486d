// One check of the device's arithmetic: what runs, on which inputs, and what it is held to.
#pragma once

#include <functional>
#include <optional>

#include "experiments/settings.hpp"
#include "kernels/ieee/probe.hpp"
#include "kernels/math/catalogue.hpp"
#include "reference/decision.hpp"

namespace ulplab::ieee {

// MPFR's judgement of a result, given the operands' values and their words.
using TrueOperation = std::function<reference::Decision(std::array<double, 3> values, Operands words,
                                                        double got, reference::Depth)>;

// A behaviour is observed if any result differs from the rounded truth.
struct Behaviour {
  bool expected;
  std::string if_observed;
  std::string otherwise;
};

struct Check {
  std::string subject;
  Format format;
  Json params = Json::object();
  Probe probe;

  std::function<std::vector<Operands>(u64 seed)> cases;
  std::optional<Format> operands;  // Nothing: one unsigned integer.
  int arity = 1;
  TrueOperation truth;
  std::vector<BoundCheck> bounds;
  std::optional<Behaviour> behaviour;

  std::optional<math::Function> sweep;  // On a GPU, every input goes through this in place of the cases.
  int min_architecture = 0;

  // For a check that is not of this shape, or has more to say.
  std::function<void(const Check&, const Settings&, Row&)> finish;
};

// 0 steps, zeros of the right sign, and the ULP error that the rounding allows.
std::vector<BoundCheck> correct_rounding(Rounding rounding);

TrueOperation truth_of(Real function, Format format, Rule rule = {});

// "nearest-even" and its like.
const char* name_of(Rounding rounding);

// CUDA's suffix: "rn" and its like.
const char* suffix_of(Rounding rounding);

inline constexpr std::array ieee_roundings{Rounding::nearest_even, Rounding::toward_zero, Rounding::up,
                                           Rounding::down};

// Nothing if the device can run it.
std::optional<std::string> reason_to_skip(const Check& check, const Device& device);

Row row_for(const Check& check, const Settings& settings);

}  // namespace ulplab::ieee
