#include "experiments/math/plan.hpp"

#include <numbers>

#include <fmt/ranges.h>

#include "experiments/math/range.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab::math {
namespace {

// Where a function's fast versions are meant to be used. The accurate ones are split there too, so that
// their rows can be compared.
std::optional<Domain> landmark_of(const Function& function) {
  using std::numbers::pi;
  const Real meaning = function.meaning;
  if (meaning == Real::sin || meaning == Real::cos || meaning == Real::tan)
    return Domain{"[-pi, pi]", {{-pi, pi}}};
  if (meaning == Real::log || meaning == Real::log2 || meaning == Real::log10)
    return Domain{"[0.5, 2]", {{0.5, 2}}};
  if (function.bounds.empty() || function.bounds[0].domain.spans.empty()) return std::nullopt;
  return function.bounds[0].domain;
}

u64 default_samples(const Function& function, bool on_gpu) {
  if (function.format == f64) return on_gpu ? 1U << 18 : 1U << 16;
  if (!on_gpu) return 1U << 22;
  return arity(function.meaning) == 1 || function.format.bits() == 16 ? 1ULL << 32 : 1U << 28;
}

// Binary64 has the most to gain, since a sample sees so little of it.
Budget default_search(const Function& function, const Options& options, u64 samples, bool on_gpu) {
  constexpr u64 least = 1 << 12;
  if (function.format == f64 && !options.samples) return {on_gpu ? 1ULL << 27 : 1ULL << 19};
  return {samples / 8 < least ? 0 : samples / 8};
}

}  // namespace

Plan::Plan(const Function& function, const Options& options, const Settings& settings)
    : landmark(landmark_of(function)) {
  for (const BoundCheck& own : settings.user_bounds())
    bounds.push_back({own.measure, own.limit, {}, own.source});
  if (bounds.empty()) bounds = function.bounds;
  const Format format = function.argument.value_or(function.format);
  const int arguments = arity(function.meaning);
  if (!options.flags.empty()) params["flags"] = fmt::format("{}", fmt::join(options.flags, " "));

  if (options.at) {
    at = parse_point(*options.at, format, arguments);
    params["at"] =
        hex_text(decode(format, at->x)) + (arguments == 2 ? "," + hex_text(decode(format, at->y)) : "");
    return;
  }
  const std::vector<Span> range =
      options.range ? parse_range(*options.range, format, arguments) : std::vector<Span>();
  std::vector<std::string> ends;
  ends.reserve(range.size());
  for (const Span span : range) ends.push_back(hex_text(span.low) + ":" + hex_text(span.high));
  if (options.range) params["range"] = fmt::format("{}", fmt::join(ends, ","));

  std::vector<Domain> domains;
  domains.reserve(bounds.size() + 1);
  for (const Bound& bound : bounds) domains.push_back(bound.domain);
  if (landmark) domains.push_back(*landmark);
  const u64 size = space.emplace(format, arguments, range, domains).size();
  if (options.exhaustive && size > input_limit)
    throw InputError("`exhaustive` takes at most 2^36 inputs, and {} in {} has more; narrow it with `range`",
                     printable(function.name), name_of(format));
  const u64 wanted = options.samples.value_or(default_samples(function, settings.device.gpu.has_value()));
  if (!options.exhaustive && wanted < size) {
    samples = wanted;
    params["samples"] = wanted;
    search = options.search ? parse_budget(*options.search)
                            : default_search(function, options, wanted, settings.device.gpu.has_value());
    if (options.search && !search.empty()) params["search"] = search.text();
  }
}

}  // namespace ulplab::math
