#include "experiments/math/search/state.hpp"

#include "lab/failure.hpp"

namespace ulplab::math {
namespace {

// An error is kept by its bits, since it may be infinite.
Json candidates_json(std::span<const Candidate> candidates) {
  Json list = Json::array();
  for (const auto& [point, error, x_bits, y_bits] : candidates)
    list.push_back({point.x, point.y, bits_of(error), x_bits, y_bits});
  return list;
}

[[noreturn]] void refuse_state() {
  throw InputError("the `checkpoint` is damaged; remove it to start again");
}

}  // namespace

Json as_json(const SearchState& state) {
  Json mismatches = Json::array();
  for (const Point point : state.mismatches) mismatches.push_back({point.x, point.y});
  return {{"rounds", state.rounds},
          {"turn", state.turn},
          {"inputs", state.inputs},
          {"seconds", state.seconds},
          {"last_inputs", state.last_inputs},
          {"last_seconds", state.last_seconds},
          {"parents", candidates_json(state.parents)},
          {"worst", candidates_json(state.worst)},
          {"mismatches", mismatches}};
}

SearchState search_state(const Json& kept, const InputSpace& space) try {
  if (kept.is_null()) return {};
  const auto point_of = [&](const Json& own) {
    const Point point{own.at(0), own.at(1)};
    if (!space.holds(point)) refuse_state();
    return point;
  };
  const auto candidates_of = [&](const char* key) {
    std::vector<Candidate> candidates;
    for (const Json& own : kept.at(key)) {
      candidates.push_back(
          {point_of(own), double_of(own.at(2)), own.at(3).get<u16>() % 64, own.at(4).get<u16>() % 64});
      if (is_nan(candidates.back().error)) refuse_state();
    }
    return candidates;
  };
  SearchState state{kept.at("rounds"),        kept.at("turn"),        kept.at("inputs"),
                    kept.at("seconds"),       kept.at("last_inputs"), kept.at("last_seconds"),
                    candidates_of("parents"), candidates_of("worst")};
  for (const Json& own : kept.at("mismatches")) state.mismatches.push_back(point_of(own));
  if (state.seconds < 0 || (state.last_inputs > 0 && state.last_seconds <= 0)) refuse_state();
  return state;
} catch (const Json::exception&) {
  refuse_state();
}

}  // namespace ulplab::math
