#include "bench/emulation/trials.hpp"

#include <set>

#include <fmt/ranges.h>

#include "bench/emulation/instructions.hpp"
#include "bench/emulation/writer.hpp"
#include "experiments/math/subjects.hpp"
#include "lab/names.hpp"

namespace ulplab::bits {
namespace {

constexpr int part_bits = 9;

// Between them they use every unit but tanh's, and directed roundings, tables, local memory and binary64.
constexpr std::array whole_functions{"sinf",  "__sinf", "expf",    "__log10f",    "tanhf",
                                     "cbrtf", "asinf",  "lgammaf", "__frsqrt_rn", "erfcf"};

void add(std::vector<Tile>& tiles, const Box& box) {
  for (u64 begin = 0; begin < box.count; begin += tile_size) {
    const u64 slot = tiles.empty() ? 0 : tiles.back().slot + tiles.back().count;
    tiles.push_back({box, begin, static_cast<u32>(std::min<u64>(tile_size, box.count - begin)), 0, slot});
  }
}

// The sizes from 2^-reach to 2^reach.
Run around_one(Format format, int reach, bool negative) {
  const u64 first = encode(format, std::ldexp(1, -reach));
  return {first + (negative ? format.sign_mask() : 0), encode(format, std::ldexp(1, reach)) - first};
}

Run every_pattern(Format format) { return {0, (2 * format.sign_mask()) - 1}; }

std::vector<u64> special_values(Format format) {
  std::vector<u64> words;
  for (const double x :
       {0.0, 1.0, 2.0, 0.5, format.min_subnormal(), format.max_finite(), infinity(), quiet_nan()})
    words.insert(words.end(), {encode(format, x), encode(format, -x)});
  return words;
}

// 2^15 inputs and a few more, unless they are all taken.
std::vector<Tile> part_of(Format format, int arguments, bool whole, size_t part) {
  const u64 size = u64{1} << (format.bits() - part_bits);
  const Run x{part * size, size};
  std::vector<Tile> tiles;
  if (whole) {
    add(tiles, {x, {}, size});
    return tiles;
  }
  if (arguments == 1) {
    add(tiles, {x, {}, 1 << 15, part, true});
    for (const u64 word : {x.first, x.first + 1, x.last()}) add(tiles, single({word}));
  } else {
    // Most results are trivial unless y is near 1, or near x.
    for (const Run y : {every_pattern(format), around_one(format, 6, false), around_one(format, 6, true), x})
      add(tiles, {x, y, 1 << 13, part, true});
  }
  for (const u64 special : special_values(format)) {
    if (arguments == 2) add(tiles, {x, {special}, 16, part, true});
    if (special - x.first >= size) continue;
    for (const u64 y : arguments == 2 ? special_values(format) : std::vector<u64>{0})
      add(tiles, single({special, y}));
  }
  return tiles;
}

Trial catalogue_trial(const math::Function& function, const char* group, bool whole) {
  return {fmt::format("{} in {}", function.name, name_of(function.format)),
          {math::criteria_of(function), function.expression},
          group,
          1 << part_bits,
          std::bind_front(part_of, function.format, arity(function.meaning), whole)};
}

// The catalogue has these only as parts of others. An f64 seed reads and writes only the high word.
std::vector<Trial> bare_units() {
  std::vector<Trial> trials;
  for (const std::string_view unit :
       {"rcp.approx.ftz.f32", "rsqrt.approx.ftz.f32", "sqrt.approx.ftz.f32", "ex2.approx.ftz.f32",
        "lg2.approx.ftz.f32", "rcp.approx.ftz.f64", "rsqrt.approx.ftz.f64"}) {
    const std::string expression =
        unit.ends_with("f32")
            ? fmt::format(R"([&] {{ float r; asm("{} %0, %1;" : "=f"(r) : "f"(x)); return r; }}())", unit)
            : fmt::format(
                  R"([&] {{ double r; asm("{} %0, %1;" : "=d"(r) : "d"(__hiloint2double(x_bits, x_bits))); )"
                  "return value_of(__double2hiint(r) ^ __double2loint(r)); }}()",
                  unit);
    trials.push_back(catalogue_trial({std::string(unit), f32, Real::identity, expression}, "units", true));
    trials.back().name = unit;
    trials.back().tells_nans_apart = true;
  }
  return trials;
}

// Just over 10^5.
std::vector<Tile> expression_inputs(Format format, u64 key) {
  std::vector<Tile> tiles;
  for (const int reach : {3, 12}) {
    for (int signs = 0; signs < 4; ++signs)
      add(tiles, {around_one(format, reach, signs % 2 == 1), around_one(format, reach, signs > 1), 1 << 13,
                  key++, true});
  }
  add(tiles, {every_pattern(format), every_pattern(format), 18'000, key++, true});
  add(tiles, {every_pattern(format), around_one(format, 3, false), 1 << 14, key, true});
  for (const u64 x : special_values(format)) {
    for (const u64 y : special_values(format)) add(tiles, single({x, y}));
  }
  return tiles;
}

void add_instructions(std::vector<Trial>& trials) {
  const auto add_each = [&](const auto& texts, Format format, const std::string& start, const char* end,
                            const std::vector<std::string>& flags) {
    for (const char* const text : texts) {
      trials.push_back({fmt::format("{} in {} {}", text, name_of(format), fmt::join(flags, " ")),
                        {{format, Real::add}, fmt::format("[&] {{ {}{}{} }}()", start, text, end), flags},
                        "other instructions",
                        1,
                        [=](size_t /*only*/) { return expression_inputs(format, 1); }});
    }
  };
  add_each(on_words, f32,
           "const Word X = x_bits, Y = y_bits; const auto L = ulplab::u64(X) << 32 | Y; const Word r = ",
           "; return value_of((r ^ r >> 10) & 0xffffff);", {});
  for (const char* const flag : {"-ftz=false", "-ftz=true", "--use_fast_math"})
    add_each(on_singles, f32, "return ", ";", {flag});
  add_each(on_doubles, f64, "return ", ";", {});
  for (const auto& [format, pair] : {std::pair(f16, "__half2"), {bf16, "__nv_bfloat162"}})
    add_each(on_halves, format, fmt::format("const {} P(x, y), Q(y, x); return ", pair), ";", {});
}

}  // namespace

std::vector<Trial> catalogue_trials() {
  std::vector<Trial> trials = bare_units();
  for (const math::Function& function : math::catalogue()) {
    const bool is_unit = function.name.find(".approx") != std::string::npos && arity(function.meaning) == 1;
    const char* group = is_unit ? "units" : "16-bit entries";
    const bool whole = is_unit || function.format.bits() == 16;
    const bool is_chosen = std::ranges::count(whole_functions, function.name) > 0;
    if (!whole) group = is_chosen ? "ten f32 entries" : "other entries";
    trials.push_back(catalogue_trial(function, group, whole || is_chosen));
    trials.back().tells_nans_apart = is_unit;
  }
  add_instructions(trials);
  return trials;
}

std::vector<Trial> expression_trials(u64 seed, size_t count) {
  std::vector<Trial> trials;
  std::set<std::string> texts;
  for (u64 k = 0; k < count; ++k) {
    Draws draws{random_bits(seed, k)};
    Settings settings{{.device = {Gpu()}}};
    const Format format =
        draws.among({f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f64, f64, f16, bf16});
    settings.format = format;
    std::string text;
    while (!mentions(text, "x") || text == "x" || !texts.insert(text).second)
      text = Writer(draws.bits(), format).term(draws.within(2, 4));
    const math::Options options{
        .expressions = {text}, .reference = "x + y", .native = format.bits() == 16, .compare_flags = true};
    for (const math::Subject& own : chosen_subjects(options, settings)) {
      trials.push_back(
          {fmt::format("{} in {} {}", text, name_of(format), fmt::join(own.flags, " ")),
           {math::criteria_of(own.function), "", own.flags, own.code},
           own.flags.empty() ? "expressions" : "expressions under " + own.flags[0],
           1,
           [format, key = draws.key](size_t /*only*/) { return expression_inputs(format, key); }});
    }
  }
  // Only those with the same flags can be compiled together.
  std::ranges::stable_sort(trials, {}, &Trial::group);
  return trials;
}

}  // namespace ulplab::bits
