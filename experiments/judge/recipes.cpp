#include "experiments/judge/recipes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "experiments/measure/tolerance.hpp"
#include "kernels/matmul/modes.hpp"
#include "lab/names.hpp"
#include "lab/text.hpp"

namespace ulplab::judge {
namespace {

using graph::endless_run;
using graph::Order;
using graph::serial_run;
using Rest = Order::Rest;

// cuBLAS and DeepGEMM add so many FP8 products in the unit, unless they are asked for fast accumulation.
constexpr size_t fp8_promotion = 128;

constexpr Order one_by_one{};
constexpr Order in_a_tree{1, 2, Rest::neighbours};

std::string spelt(Format format) { return format == tf32 ? "TF32" : name_of(format); }

// "an f32", "a bf16".
std::string with_article(Format format) {
  return (format == bf16 || format == tf32 ? "a " : "an ") + name_of(format);
}

Recipe& add_variant(std::vector<Recipe>& recipes, std::string name, bool conforming) {
  Recipe recipe = recipes[0];
  recipe.name = std::move(name);
  recipe.conforming = conforming;
  return recipes.emplace_back(std::move(recipe));
}

Recipe& add_narrow(std::vector<Recipe>& recipes, std::string name, const char* kind, Format format,
                   bool conforming = false) {
  Recipe& recipe = add_variant(recipes, std::move(name), conforming);
  recipe.kind = kind;
  recipe.format = format;
  return recipe;
}

Recipe& add_systematic(std::vector<Recipe>& recipes, std::string name) {
  Recipe& recipe = add_variant(recipes, std::move(name), false);
  recipe.systematic = true;
  return recipe;
}

std::string tail_text(size_t count, const char* noun) {
  return count == 1 ? fmt::format("the last {}", noun) : "the last tile of " + counted(count, noun);
}

void add_orders(const Traits& traits, std::vector<Recipe>& recipes) {
  const Format format = recipes[0].accumulator.format;
  const std::string working = name_of(format);
  const auto add = [&](const std::string& name, Order order, size_t shortest) {
    if (traits.length <= shortest || (traits.scans && order.lanes > 1)) return;
    const bool conforming = order.run != endless_run || traits.length <= serial_run;
    add_narrow(recipes, name, "accumulator", format, conforming).order = order;
    if (!traits.products || order.run != endless_run) return;
    Recipe& unfused = add_narrow(recipes, name + " without FMA", "accumulator", format, conforming);
    unfused.order = order;
    unfused.fused = false;
  };
  add(fmt::format("a serial {} accumulator", working), one_by_one, 0);
  add(fmt::format("serial {} runs of {}", working, serial_run), {1, serial_run}, serial_run);
  add(with_article(format) + " tree of neighbours", in_a_tree, 2);
  add(fmt::format("serial {} runs of 256", working), {1, 256}, 256);
  add(with_article(format) + " tree with strides", {1, 2, Rest::halves}, 2);
  add(fmt::format("32 {} lanes and a tree", working), {32, serial_run, Rest::halves}, 64);
  add(fmt::format("256 {} lanes and a tree", working), {256, serial_run, Rest::halves}, 512);
  if (format != f64) add_variant(recipes, "an f64 accumulator", true).accumulator = {f64};
}

void add_accumulators(std::vector<Recipe>& recipes) {
  for (const Format format : {f32, f16, bf16}) {
    if (format == recipes[0].accumulator.format) continue;
    const std::string name = with_article(format) + " accumulator";
    for (const auto& [order, how] : {std::pair(one_by_one, "serial"),
                                     {{1, 16}, "in runs of 16"},
                                     {{32, endless_run, Rest::halves}, "in 32 lanes"},
                                     {in_a_tree, "in a tree"}}) {
      Recipe& recipe = add_narrow(recipes, fmt::format("{}, {}", name, how), "accumulator", format);
      recipe.accumulator = {format};
      recipe.order = order;
    }
  }
}

// A run that is less than twice too long cannot be told from one that is allowed.
bool rules_out_fp8_run(const Model& model, size_t run) {
  if (model.operands) return false;
  return model.accumulate ? graph::fits(f32, *model.accumulate) : run / 2 >= model.promote;
}

void add_tensor_cores(const Traits& traits, std::vector<Recipe>& recipes) {
  const auto add = [&](Grid grid, const char* how) {
    const auto first = std::ssize(recipes);
    for (const matmul::Mode& mode : matmul::modes) {
      if (mode.method != matmul::Method::model || mode.input != grid.format || mode.result != f32) continue;
      const auto same = std::ranges::find(recipes.begin() + first, recipes.end(), mode.unit(), &Recipe::unit);
      if (same != recipes.end()) {
        same->gpus.emplace_back(mode.card.name);
        continue;
      }
      Recipe& recipe =
          add_narrow(recipes,
                     fmt::format("the {} tensor-core model in {}{}{}", mode.card.name, spelt(grid.format),
                                 how, mode.unit().widens ? ", through mma.sync" : ""),
                     "rounding", grid.format, traits.unit == grid.format);
      recipe.unit = mode.unit();
      recipe.conforming &=
          mode.unit().result_bits == f32.fraction_bits || traits.length <= traits.model.promote;
      recipe.ruled_out = rules_out_fp8_run(traits.model, traits.length);
      recipe.gpus = {std::string(mode.card.name)};
      recipe.usual = mode.usual;
      // The other factor may be in another FP8.
      if (!traits.stored_fp8) recipe.factors = grid;
    }
    if (grid.format.bits() > 8 || traits.length <= fp8_promotion || first == std::ssize(recipes)) return;
    Recipe promoted = recipes[first];
    promoted.name += fmt::format(", moved to f32 after each {} terms", fp8_promotion);
    promoted.promotion = fp8_promotion;
    promoted.conforming = traits.unit == grid.format && fp8_promotion <= traits.model.promote;
    promoted.ruled_out = rules_out_fp8_run(traits.model, fp8_promotion);
    recipes.push_back(std::move(promoted));
  };
  if (traits.input == f64 || traits.dequantises) return;
  if (traits.input != f32) {
    add({traits.input}, "");
    return;
  }
  add({tf32}, ", inputs rounded to nearest");
  add({tf32, true}, ", inputs truncated");
  add({f16}, "");
  add({bf16}, "");
}

// Without sums, each step is all that can be narrow.
void add_narrow_steps(std::vector<Recipe>& recipes) {
  for (const Format format : {f32, f16, bf16}) {
    if (format == recipes[0].steps.format) continue;
    Recipe& recipe = add_narrow(recipes, "each step rounded to " + name_of(format), "rounding", format);
    recipe.inputs = recipe.steps = {format};
  }
}

void add_dropped(const Traits& traits, std::vector<Recipe>& recipes) {
  for (const size_t tail : tails_of(traits.length)) {
    Recipe& recipe = add_systematic(recipes, tail_text(tail, "element") + " dropped");
    recipe.dropped = tail;
    recipe.planted = tail == 1;
    if (traits.results != traits.length || traits.products) continue;
    Recipe& both = add_systematic(recipes, tail_text(tail, "element") + " dropped and left at zero");
    both.dropped = both.unwritten = tail;
  }
}

void add_narrow_formats(const Traits& traits, std::vector<Recipe>& recipes) {
  for (const Grid grid : {Grid{f32}, Grid{tf32}, Grid{tf32, true}, Grid{f16}, Grid{bf16}, Grid{bf16, true}}) {
    const std::string how =
        (grid.truncates ? "truncated to " : "rounded to the nearest ") + spelt(grid.format);
    const bool inputs = !graph::fits(traits.input, grid.format);
    if (inputs) add_narrow(recipes, "inputs " + how, "rounding", grid.format).inputs = grid;
    const bool result = !graph::fits(traits.output, grid.format);
    if (grid.format == tf32 || !(result || (grid.truncates && grid.format == traits.output))) continue;
    add_narrow(recipes, "the result " + how, "rounding", grid.format).result = grid;
    if (!inputs || !result || grid.truncates) continue;
    Recipe& both = add_narrow(recipes, "inputs and result " + how, "rounding", grid.format);
    both.inputs = both.result = grid;
  }
}

}  // namespace

std::set<size_t> tails_of(size_t length) {
  std::set<size_t> tails;
  for (size_t tile = 1; tile <= 1024 && tile < length; tile *= 2)
    tails.insert(length % tile == 0 ? tile : length % tile);
  return tails;
}

Recipe plain_recipe(std::string name, const Traits& traits) {
  return {.name = std::move(name),
          .conforming = true,
          .steps = {traits.working},
          .accumulator = {traits.model.accumulate.value_or(traits.working)}};
}

void add_common_faults(const Traits& traits, std::vector<Recipe>& recipes) {
  add_systematic(recipes, "all zeros").unwritten_rows = traits.rows;
  add_narrow_formats(traits, recipes);
  for (int formula = 1; const Mistake& mistake : traits.mistakes) {
    Recipe& recipe = add_variant(recipes, mistake.name, mistake.conforming);
    recipe.systematic = mistake.systematic;
    recipe.kind = "convention";
    recipe.formula = formula++;
  }
  Recipe& flushed = add_systematic(recipes, "subnormals flushed to zero");
  flushed.kind = "rounding";
  flushed.flushes = flushed.steps.flushes = flushed.accumulator.flushes = true;
  for (const size_t tail : tails_of(traits.results)) {
    Recipe& recipe = add_systematic(recipes, tail_text(tail, "result") + " dropped and left at zero");
    recipe.unwritten = tail;
    recipe.planted = tail == 1 && traits.length == 0;
  }
  for (const size_t tail : tails_of(traits.rows))
    add_systematic(recipes, tail_text(tail, "row") + " dropped and left at zero").unwritten_rows = tail;
  const Format own = traits.input.precision() < traits.output.precision() ? traits.input : traits.output;
  if (const auto narrower = narrower_than(own)) {
    Recipe& recipe = add_systematic(recipes, fmt::format("inputs and result in {}", narrower->name));
    recipe.inputs = recipe.result = Grid{narrower->format};
    recipe.kind = "rounding";
    recipe.planted = true;
  }
}

std::vector<Recipe> graph_recipes(const Traits& traits) {
  const bool sums = traits.length > 0;
  const Format accumulator = traits.model.accumulate.value_or(traits.working);
  std::vector<Recipe> recipes{plain_recipe(sums ? with_article(accumulator) + " tree over short runs"
                                                : "each step rounded to " + name_of(traits.working),
                                           traits)};
  recipes[0].order = {traits.scans ? 1U : 8U, 16, Rest::neighbours};
  if (sums) add_orders(traits, recipes);
  if (traits.narrow)
    add_narrow(recipes, "each step rounded to its type in the reference", "rounding", traits.input,
               traits.model.eager)
        .eager = true;
  const size_t common = recipes.size();
  add_common_faults(traits, recipes);
  // These errors depend on the order too.
  for (size_t i = common, end = recipes.size(); sums && i < end; ++i) {
    Recipe serial = recipes[i];
    serial.order = {1, serial_run};
    if (serial.conforming) serial.name += ", added serially";
    if (!serial.systematic && !serial.result) recipes.push_back(std::move(serial));
  }
  if (traits.products) add_tensor_cores(traits, recipes);
  sums ? add_accumulators(recipes) : add_narrow_steps(recipes);
  add_dropped(traits, recipes);
  // A coarse result is the likeliest to match by chance, so it is named last.
  std::ranges::stable_partition(recipes, [](const Recipe& recipe) { return !recipe.result; });
  return recipes;
}

}  // namespace ulplab::judge
