// Where, and with how much work, one output is tested for a systematic error and searched for a cause.
// Neither depends on the device.
#pragma once

#include "experiments/judge/causes/search.hpp"

namespace ulplab::judge {

// A reference of the user's own, which a faulty kernel may have followed.
struct Suspect {
  std::string name;
  const Problem* problem;
};

// The window that the test for a systematic error takes, if the output can have one and it is affordable.
std::optional<Window> screening_window(const Problem& problem, const Subject& subject, const Model& model);

class Inquiry {
 public:
  // All must outlive it.
  Inquiry(const Problem& problem, const Subject& subject, const Model& demanded,
          std::span<const Suspect> suspects)
      : problem_(&problem), subject_(&subject), model_(demanded), suspects_(suspects) {}

  // Of an output that is within its limits, with what is known of that window.
  const Screened& screen(Window window, std::span<const Known> known);

  // Whether the output is far nearer to the reference with each step rounded to its type than to the truth,
  // in its first and its last elements.
  [[nodiscard]] bool follows_as_written() const;

  // Whether the window around this element is so far beyond its limits that the output cannot pass.
  [[nodiscard]] bool fails_by_far(u64 index) const;

  // Of a systematic error, or else of the failure around the first of these elements, which are the worst.
  // Nothing if no search can be made.
  [[nodiscard]] std::optional<Json> causes(std::span<const u64> worst) const;

 private:
  const Problem* problem_;
  const Subject* subject_;
  Model model_;
  std::span<const Suspect> suspects_;
  Window screened_window_;
  Screened screened_;
};

}  // namespace ulplab::judge
