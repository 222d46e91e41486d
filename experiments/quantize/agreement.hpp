// Whether a submission's scales follow a rule, and whether its codes follow from its scales. Each is judged
// without the other, so that one fault is not told as two.
#pragma once

#include "experiments/quantize/submission.hpp"

namespace ulplab::quantize {

struct Agreement {
  u64 checked = 0;
  u64 near = 0;  // They differ from ours, but only as another order of f32's roundings would make them.
  u64 wrong = 0;
  u64 first_wrong = ~0ULL;

  void add(u64 index, bool same, bool close);
  void merge(const Agreement& other);
  [[nodiscard]] double wrong_share() const {
    return wrong == 0 ? 0 : static_cast<double>(wrong) / static_cast<double>(checked);
  }
};

// A rule, with what a quantiser may do to it.
struct ScaleWay {
  Quantizer quantizer;
  std::optional<Format> through;
  double factor = 1;

  [[nodiscard]] double scale_for(double largest) const;
};

struct CodeWay {
  enum class Ties : unsigned char { even, away, toward_zero };

  Ties ties = Ties::even;
  bool truncates = false;
  bool saturates = true;
  bool flushes = false;
  std::optional<Format> through;

  [[nodiscard]] double code_for(Format element, double quotient) const;
};

// Of every `step`-th block or element. Blocks that are all zeros may have any finite scale, and nothing is
// asked of those that are not finite.
Agreement scale_agreement(const Submission& submission, const Layout& layout, const ScaleWay& way,
                          u64 step = 1);
Agreement code_agreement(const Submission& submission, const Layout& layout, const Quantizer& quantizer,
                         const CodeWay& way, u64 step = 1);

// Whether the second way gives all the codes that the first does.
bool loses_none(const Submission& submission, const Layout& layout, const Quantizer& quantizer,
                const CodeWay& first, const CodeWay& second);

}  // namespace ulplab::quantize
