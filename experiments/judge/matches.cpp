#include "experiments/judge/matches.hpp"

#include <cmath>

#include "lab/parallel.hpp"

namespace ulplab::judge {
namespace {

constexpr size_t most_size_matches = 4;

// An output beside a replay. Errors are in units of each element's allowed error.
struct Likeness {
  // Sums of the output's errors, of the replay's, and of the distances between the two.
  struct Sums {
    double own = 0;
    double replayed = 0;
    double apart = 0;

    void merge(const Sums& other) {
      *this = {own + other.own, replayed + other.replayed, apart + other.apart};
    }
  };

  u64 count = 0;
  u64 different = 0;
  u64 shared_specials = 0;  // Both are wrongly infinite or NaN, or finite where they should not be,
  u64 own_specials = 0;     // or only one is.
  u64 replayed_specials = 0;
  u64 own_failures = 0;
  u64 replayed_failures = 0;
  Sums all;
  Sums failing;  // Where either fails. Elsewhere every replay shares the output's last rounding.
  double own_peak = 0;
  double replayed_peak = 0;

  void add(const Known& known, Format format, double got, double replay) {
    ++count;
    different += static_cast<u64>(!same_value(got, replay));
    if (!known.truth.known()) return;
    const double error = known.error_of(format, got);
    const double other = known.error_of(format, replay);
    if (!is_finite(error) || !is_finite(other)) {
      u64& lone = is_finite(error) ? replayed_specials : own_specials;
      ++(error == other ? shared_specials : lone);
      return;
    }
    if (error == 0 && other == 0) return;
    const double unit = known.allowed(format, known.truth.high);
    const auto scaled = [&](double x) { return x < 0x1p900 * unit ? x / unit : 0x1p900; };
    const Sums here{scaled(error), scaled(other),
                    scaled(is_finite(got - replay) ? magnitude(got - replay) : error + other)};
    all.merge(here);
    if (here.own > 1 || here.replayed > 1) failing.merge(here);
    own_failures += static_cast<u64>(here.own > 1);
    replayed_failures += static_cast<u64>(here.replayed > 1);
    own_peak = larger(own_peak, here.own);
    replayed_peak = larger(replayed_peak, here.replayed);
  }

  // The share of the output's error that is the replay's too, sign and all.
  [[nodiscard]] double explained() const {
    if (shared_specials > 0 && own_failures + replayed_failures == 0) return 1;
    const Sums& sums = own_failures > 0 ? failing : all;
    return sums.own > 0 ? larger(0.0, 1 - (sums.apart / sums.own)) : 0;
  }

  [[nodiscard]] double mismatch() const {
    return all.own == all.replayed ? 1 : larger(all.own / all.replayed, all.replayed / all.own);
  }

  // A mean of few errors is itself uncertain, so it has more room.
  [[nodiscard]] bool same_size(const Recipe& recipe) const {
    const double room = count < 16 ? 4 : 2;
    const auto near = [&](double a, double b) { return a <= 2 * room * b && b <= 2 * room * a; };
    // A formula that has lost every digit takes the root of a negative number in some rows, by chance.
    if (10 * (own_specials + replayed_specials) > shared_specials) {
      return recipe.formula != 0 && !recipe.systematic && own_failures > 0 && replayed_failures > 0 &&
             near(static_cast<double>(shared_specials + own_specials),
                  static_cast<double>(shared_specials + replayed_specials));
    }
    if (explained() >= 0.75) return true;
    // A kernel may round only some of what the replay does, but then it shares that part of the error.
    if (recipe.systematic || (!recipe.conforming && (recipe.inputs || recipe.result) && explained() < 0.25))
      return false;
    return shared_specials > 0 ||
           (mismatch() <= room && near(own_peak, replayed_peak) &&
            near(static_cast<double>(own_failures + 1), static_cast<double>(replayed_failures + 1)));
  }
};

Likeness likeness_on(std::span<const Sampled> samples, const Replays& replays, size_t recipe,
                     const Array& got) {
  Likeness likeness;
  for (const auto& [window, known] : samples) {
    const std::vector<double>& values = replays.results(recipe, window).values;
    for (size_t k = 0; k < known.size(); ++k)
      likeness.add(known[k], got.format(), got[window.first + k], values[k]);
  }
  return likeness;
}

struct Match {
  const Recipe* recipe;
  Likeness likeness;
  u64 same_bits;  // In so many elements, if in all that were compared.
};

Json match_json(const std::string& name, const char* kind, bool honest, u64 elements) {
  return {{"name", name}, {"kind", kind}, {"honest", honest}, {"elements", elements}};
}

bool append_once(Json& matches, Json match) {
  if (std::ranges::any_of(matches, [&](const Json& other) { return other["name"] == match["name"]; }))
    return false;
  matches.push_back(std::move(match));
  return true;
}

// The closest first. One that has the very errors leaves no room for those that only have their size.
void append_sizes(Json& matches, std::vector<Match> sizes) {
  const auto distance = [](const Match& match) {
    const double explained = match.likeness.explained();
    return explained >= 0.25 ? 1 - explained : match.likeness.mismatch();
  };
  std::ranges::stable_sort(sizes, {}, distance);
  for (const Match& match : sizes) {
    const double best = distance(sizes[0]);
    if (matches.size() == most_size_matches || (best <= 0.25 && distance(match) > (2 * best) + 0.01)) break;
    Json entry = match_json(match.recipe->name, "size", match.recipe->conforming, match.likeness.count);
    entry["ratio"] = figure(match.likeness.all.replayed / match.likeness.all.own);
    entry["explained"] = match.likeness.explained();
    append_once(matches, std::move(entry));
  }
}

// The search has tried any fault that does not depend on the order, and a size is no reason to name a format
// that the problem does not hold.
bool may_be_hinted(const Recipe& recipe, const Hints& hints) {
  if (recipe.conforming || !recipe.usual) return recipe.usual;
  if (hints.searched && (recipe.systematic || recipe.inputs || recipe.result)) return false;
  return !recipe.format || std::ranges::count(hints.formats, *recipe.format) > 0;
}

// Those that may have the bits, and those that may be hinted at.
std::vector<size_t> worth_comparing(Replays& replays, const Standing& standing, bool conforming,
                                    const std::optional<Hints>& hints) {
  std::vector<size_t> chosen;
  std::vector<size_t> others;
  for (size_t index = 0; index < replays.recipes.size(); ++index) {
    const Recipe& recipe = replays.recipes[index];
    if (recipe.conforming == conforming)
      (hints && may_be_hinted(recipe, *hints) ? chosen : others).push_back(index);
  }
  if (!replays.affords(chosen.size()))
    std::ranges::copy(std::exchange(chosen, {}), std::back_inserter(others));
  const Peak& worst = standing.elements.limit.share;
  if (!others.empty())
    std::ranges::copy(replays.probe(others, worst.empty() ? 0 : worst.index), std::back_inserter(chosen));
  std::ranges::sort(chosen);
  return chosen;
}

// Where the even sample has nothing wrong with it, the box of the worst element must tell.
std::vector<Match> compared(Replays& replays, const Array& got, const Standing& standing,
                            const std::vector<size_t>& chosen) {
  std::vector<Window> windows(standing.sampled.size());
  std::ranges::transform(standing.sampled, windows.begin(), &Sampled::window);
  std::span<const Sampled> worst;
  if (standing.worst &&
      std::ranges::none_of(windows, [&](Window w) { return w.holds(standing.worst->window.first); })) {
    worst = {&*standing.worst, 1};
    windows.push_back(standing.worst->window);
  }
  replays.prepare(chosen, windows);
  std::vector<Match> found(chosen.size());
  parallel_for(chosen.size(), 1 + (4096 / windows[0].count), [&](size_t k) {
    const Likeness even = likeness_on(standing.sampled, replays, chosen[k], got);
    const Likeness there = likeness_on(worst, replays, chosen[k], got);
    const bool elsewhere =
        !worst.empty() && even.own_failures + even.own_specials + even.shared_specials == 0;
    found[k] = {&replays.recipes[chosen[k]], elsewhere ? there : even,
                even.different + there.different == 0 ? even.count + there.count : 0};
  });
  return found;
}

}  // namespace

Matches matches_of(Replays& replays, const Array& got, const Standing& standing, const Row& row,
                   bool explained, const std::optional<Hints>& hints) {
  Matches found;
  Json& matches = found.list;
  if (row.misrounded + row.special_mismatches + row.undecided == 0)
    matches.push_back(match_json("the correctly rounded result", "bits", true, row.count));
  std::vector<Match> sizes;
  double by_rounding = 0;  // The most that a conforming recipe explains. A fault must add to it.
  // A fault that gives a conforming recipe's bits has changed nothing, and an output that passes has none.
  for (const bool conforming : {true, false}) {
    if (!conforming && (!matches.empty() || explained)) break;
    for (const Match& match :
         compared(replays, got, standing, worth_comparing(replays, standing, conforming, hints))) {
      const Recipe& recipe = *match.recipe;
      const Likeness& telling = match.likeness;
      if (conforming) by_rounding = larger(by_rounding, telling.explained());
      const bool adds_nothing =
          !conforming && by_rounding >= 0.25 && telling.explained() < by_rounding + 0.01;
      if (match.same_bits > 0) {
        Json entry = match_json(recipe.name, "bits", conforming, match.same_bits);
        if (recipe.unit) entry["gpus"] = recipe.gpus;
        if (append_once(matches, std::move(entry)) && !conforming) found.faults.push_back(&recipe);
      } else if (hints && may_be_hinted(recipe, *hints) && explained == conforming && !adds_nothing &&
                 telling.same_size(recipe) &&
                 (conforming || telling.replayed_failures > 0 || telling.shared_specials > 0 ||
                  standing.elements.beyond == 0)) {
        sizes.push_back(match);
      }
    }
  }
  if (matches.empty()) append_sizes(matches, std::move(sizes));
  return found;
}

}  // namespace ulplab::judge
