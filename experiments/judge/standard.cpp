#include "experiments/judge/standard.hpp"

namespace ulplab::judge {
namespace {

// What one result, such as a replay's, shows.
struct Showing {
  Envelope errors;
  double max_ulp = 0;
  double max_abs = 0;
  double share = 0;  // Of the allowed error, for a replay.

  void add(Format format, const Known& known, double error) {
    if (!known.truth.known()) return;
    errors.add(magnitude(known.truth.high), error);
    max_ulp = larger(max_ulp, error / ulp(format, known.truth.high));
    max_abs = larger(max_abs, error);
  }
  void merge(const Showing& other) {
    errors.merge(other.errors);
    max_ulp = larger(max_ulp, other.max_ulp);
    max_abs = larger(max_abs, other.max_abs);
    share = larger(share, other.share);
  }
};

// Every element, without a replay.
struct Survey {
  Showing rounded;
  Showing zeros;
  Showing allowed;
  u64 blind = 0;  // Elements at which a zero would pass, though the truth does not round to one.

  void merge(const Survey& other) {
    rounded.merge(other.rounded);
    zeros.merge(other.zeros);
    allowed.merge(other.allowed);
    blind += other.blind;
  }
};

Survey survey_of(const TrueResults& truth, const Showing& blank) {
  const Format format = truth.format();
  const Grid grid{format};
  return parallel_merge(
      truth.placement().size(), Survey{blank, blank, blank}, [&](Survey& own, size_t begin, size_t end) {
        for (size_t position = begin; position < end; ++position) {
          const Known& known = truth[position];
          const double rounded = grid(known.truth.high);
          own.zeros.add(format, known, error_from(known, format, 0));
          if (!is_finite(rounded)) continue;
          const double allowed = allowed_error(known, format);
          own.rounded.add(format, known, known.truth.distance(rounded));
          own.allowed.add(format, known, allowed);
          own.blind +=
              static_cast<u64>(magnitude(rounded) >= format.min_normal() && allowed >= magnitude(rounded));
        }
      });
}

// Whether it is more than a step from the same order without the bug. If not, no test need catch it.
bool differs(const Array& bug, const Array& base, Format format) {
  std::atomic<bool> found = false;
  parallel_chunks(bug.size(), [&](size_t begin, size_t end) {
    for (size_t k = begin; k < end && !found.load(std::memory_order_relaxed); ++k) {
      if (absolute_error(format, bug[k], base[k]) > ulp(format, base[k])) found = true;
    }
  });
  return found;
}

}  // namespace

Standard::Standard(Problem& setup, Format format, std::optional<Tolerance> given, const Settings& settings)
    : problem(&setup),
      truth(setup, format, settings),
      recipes(setup.recipes(format)),
      sample(setup, truth, recipes, sample_lanes(setup, truth)),
      tolerances{format, given} {
  const Showing blank{Envelope(given)};
  Survey survey = survey_of(truth, blank);
  tolerances.honest.push_back({"the correctly rounded result", survey.rounded.errors});
  tolerances.allowed = survey.allowed.errors;
  if (survey.zeros.max_ulp > 1) tolerances.planted.push_back({"all zeros", survey.zeros.errors});
  Json honest = Json::array();
  Json planted = Json::array();
  for (size_t index = 0; index < recipes.size(); ++index) {
    const Recipe& recipe = recipes[index];
    if (!recipe.honest && !recipe.planted) continue;
    settings.progress("replaying", static_cast<double>(index) / static_cast<double>(recipes.size()));
    const auto values = sample.results(index);
    if (recipe.planted && !differs(*values, *sample.results(0), format)) continue;
    const Showing showing = parallel_merge(sample.size(), blank, [&](Showing& own, size_t begin, size_t end) {
      sample.each(begin, end, [&](size_t k, u64 position) {
        const double error = error_from(truth[position], format, (*values)[k]);
        if (!recipe.planted && !sample.sets_mark(position, error)) return;
        own.add(format, truth[position], error);
        own.share = larger(own.share, error / allowed_error(truth[position], format, sample.reached()[k]));
      });
    });
    if (recipe.planted && showing.max_ulp <= 1) continue;
    (recipe.honest ? tolerances.honest : tolerances.planted).push_back({recipe.name, showing.errors});
    (recipe.honest ? honest : planted)
        .push_back({{"name", recipe.name},
                    {"max_ulp", figure(showing.max_ulp)},
                    {"max_abs", figure(showing.max_abs)},
                    {"share", figure(showing.share)}});
  }
  details = {{"shape", setup.placement.shape},
             {"margin", honest_margin},
             {"replayed", sample.size()},
             {"honest", honest},
             {"planted", planted},
             {"blind", survey.blind},
             {"audited", truth.audited()},
             {"tolerance", tolerances.json()}};
}

}  // namespace ulplab::judge
