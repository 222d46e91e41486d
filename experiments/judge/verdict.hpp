// An output's grade, and the row that tells of it.
#pragma once

#include "experiments/judge/causes/inquiry.hpp"
#include "experiments/judge/examination.hpp"

namespace ulplab::judge {

// From the best down.
enum class Grade : unsigned char { rounded, fused, eager };
inline constexpr std::array grade_names{"rounded", "fused", "eager"};

struct Terms {
  Grade like = Grade::eager;
  Model model;  // Of that grade, with the user's choices.
  std::optional<Tolerance> tolerance;
  std::span<const Suspect> suspects;
};

// Gives the row its measures, its bounds and its diagnosis. `place` is the subject's in the examination.
void judge_subject(Examination& examination, size_t place, const Problem& problem, const Subject& subject,
                   const Terms& terms, const Settings& settings, Row& row);

}  // namespace ulplab::judge
