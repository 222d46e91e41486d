#include "experiments/math/search/landmarks.hpp"

#include <algorithm>

namespace ulplab::math {
namespace {

int kind_of(Format format, u64 code) {
  const double value = decode(format, code);
  if (is_nan(value)) return 0;
  const double size = magnitude(value);
  const int kind = 1 + static_cast<int>(size > 0) + static_cast<int>(size >= format.min_normal()) +
                   static_cast<int>(size == infinity());
  return is_negative(value) ? -kind : kind;
}

// Two inputs that differ in one argument, and whose results are of different kinds.
struct Bracket {
  Point low;
  Point high;
  int low_kind;
  int high_kind;

  [[nodiscard]] Point middle() const {
    return {low.x + ((high.x - low.x) / 2), low.y + ((high.y - low.y) / 2)};
  }
};

}  // namespace

std::vector<Point> find_landmarks(Engine& engine, Format format, const InputSpace& space, size_t most,
                                  u64 key) {
  const auto kinds_at = [&](const std::vector<Point>& points) {
    std::vector<Tile> inputs;
    inputs.reserve(points.size());
    for (const Point point : points) inputs.push_back({single(point)});
    std::vector<int> kinds;
    for (const u64 code : engine.probe(inputs)) kinds.push_back(kind_of(format, code));
    return kinds;
  };
  const std::vector<std::vector<Point>> lines = space.lines(32 * most, key);
  std::vector<Point> points;
  for (const std::vector<Point>& line : lines) points.insert(points.end(), line.begin(), line.end());
  std::vector<int> kinds = kinds_at(points);
  std::vector<Bracket> brackets;
  for (size_t first = 0; const std::vector<Point>& line : lines) {
    for (size_t i = first; i + 1 < first + line.size(); ++i) {
      if (kinds[i] != kinds[i + 1]) brackets.push_back({points[i], points[i + 1], kinds[i], kinds[i + 1]});
    }
    first += line.size();
  }
  // A sine has more zeros than can be tried. Changes of sign come last, and in no order.
  const auto rank = [&](const Bracket& own) {
    return std::pair(std::abs(own.low_kind) == 3 && own.low_kind == -own.high_kind,
                     random_bits(key, own.low.x ^ own.low.y));
  };
  std::ranges::stable_sort(brackets, {}, rank);
  brackets.resize(std::min(brackets.size(), most));

  const auto is_wide = [](const Bracket& own) { return own.middle() != own.low; };
  while (std::ranges::any_of(brackets, is_wide)) {
    points.resize(brackets.size());
    std::ranges::transform(brackets, points.begin(), &Bracket::middle);
    kinds = kinds_at(points);
    for (size_t i = 0; i < brackets.size(); ++i)
      (kinds[i] == brackets[i].low_kind ? brackets[i].low : brackets[i].high) = points[i];
  }
  points.clear();
  for (const Bracket& own : brackets) points.insert(points.end(), {own.low, own.high});
  return points;
}

}  // namespace ulplab::math
