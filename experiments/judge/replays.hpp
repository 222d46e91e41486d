// What the recipes give on some of an output's elements, bit for bit.
#pragma once

#include <map>

#include "experiments/judge/examination.hpp"

namespace ulplab::judge {

class Replays {
 public:
  // It has no recipes where they would take too long. The problem and the subject must outlive it.
  Replays(const Problem& problem, const Subject& subject, const Sampling& sampling, const Model& demanded,
          bool passes);

  // Has the results of these recipes ready, in the output's format.
  void prepare(std::span<const size_t> chosen, std::span<const Window> windows);
  [[nodiscard]] const graph::Followed& results(size_t recipe, Window window) const {
    return kept_.at({recipe, window.first, window.count});
  }

  // Whether so many can be followed on each sampled window, in about twice the time of a passing verdict.
  [[nodiscard]] bool affords(size_t count) const;

  // Those that give the output's bits on a few elements around this one.
  std::vector<size_t> probe(std::vector<size_t> chosen, u64 index);

  // The first conforming recipe that gives all of the output's bits, where it is affordable to look.
  const Recipe* exact_match();

  // A row's details.honest, planted, replayed and tolerance. A recipe of the standing's grade that is beyond
  // the proven bound is a MachineError.
  Json study(const Standing& standing, std::optional<Tolerance> given, bool passes);

  std::vector<Recipe> recipes;

 private:
  [[nodiscard]] graph::Followed follow(const Recipe& recipe, Window window) const;
  [[nodiscard]] bool has_bits_of(const graph::Followed& followed, Window window) const;
  [[nodiscard]] std::optional<Showing> showing_of(size_t recipe, const Standing& standing,
                                                  std::optional<Tolerance> given) const;

  const Problem* problem_;
  const Subject* subject_;
  const Sampling* sampling_;
  std::map<std::tuple<size_t, u64, u64>, graph::Followed> kept_;
};

inline bool same_value(double a, double b) { return a == b || (is_nan(a) && is_nan(b)); }

}  // namespace ulplab::judge
