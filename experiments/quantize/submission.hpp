// The user's codes and scales, and the ways in which they may be laid out.
#pragma once

#include "experiments/quantize/quantize.hpp"
#include "kernels/quantize/survey.hpp"

namespace ulplab::quantize {

// One way in which a quantiser differs from its scheme. It is of no kind if it could not be named.
struct Departure {
  const char* kind;
  std::string text;
};

struct Layout {
  enum class Order : unsigned char { plain, transposed, swizzled };

  Order order = Order::plain;
  bool reciprocal = false;  // Of the scales, or in NVFP4 of the global one.
  bool swapped = false;     // The first of two codes is the high nibble.
  double global = 1;
};

class Submission {
 public:
  // Refuses codes and scales that cannot be the scheme's.
  Submission(const Tensor& tensor, const Scheme& its_scheme, const Options& options);

  // Those that their shapes allow, the plainest first.
  [[nodiscard]] std::vector<Layout> layouts() const;
  [[nodiscard]] std::vector<Departure> departures(const Layout& layout) const;

  [[nodiscard]] double code(const Layout& layout, u64 index) const {
    return codes_[layout.swapped ? index ^ 1 : index];
  }
  [[nodiscard]] double scale(const Layout& layout, u64 block) const;
  [[nodiscard]] u64 block_of(u64 index) const {
    return blocks.holding(index / blocks.columns, index % blocks.columns);
  }

  // Of the scheme itself, under that rule.
  [[nodiscard]] Losses usual_losses(ScaleRule rule) const {
    return survey_->measure(survey_->quantizer_for(scheme, rule), {});
  }

  Scheme scheme;
  Blocks blocks;
  Array values;
  Census census;
  BlockCounts counts;
  std::vector<double> maxima;

 private:
  std::unique_ptr<Survey> survey_;
  Array codes_;
  Array scales_;
  std::vector<Layout::Order> orders_;
  std::optional<double> global_;
};

}  // namespace ulplab::quantize
