#include "kernels/emulator/ptxas.hpp"

#include <algorithm>

#include "kernels/emulator/simplify.hpp"
#include "kernels/math/catalogue.hpp"

namespace ulplab::emulator {
namespace {

// Given a constant, ptxas computes these itself, and rounds correctly.
bool is_folded_unit(const Instruction& own) { return own.name.ends_with(".approx.ftz.f32"); }

Instruction as_folded(Instruction own) {
  own.name = fmt::format("{}.folded.ftz.f32", own.operation());
  return own;
}

// It leaves these to the GPU even if their operands are constants.
bool is_never_folded(const Instruction& own) {
  const std::vector<Type> types = own.types();
  if (types.empty()) return false;
  if (own.operation() == "cvt")
    return types.front().kind == 'f' && types.front().bits == 16 && types.back().kind != 'f';
  if (types.back().kind != 'f' || is_folded_unit(own)) return false;
  return types.back().bits == 16 || own.has("approx") || own.has("rz") || own.has("rm") || own.has("rp") ||
         is_one_of(own.operation(), "fma", "mad", "div", "sqrt", "rcp", "copysign");
}

std::optional<Instruction> folding(const Instruction& own) {
  if (is_folded_unit(own)) return as_folded(own);
  if (is_never_folded(own) || own.operation().starts_with("ld")) return std::nullopt;
  return own;
}

// What a product with 1 or -1, or the greater of a value and itself, comes to.
void drop_idle_step(Instruction& own) {
  if (!is_one_of(own.operation(), "mul", "min", "max") || own.from.size() != 2 || own.type().kind != 'f' ||
      own.type().count > 1 || own.has("sat") || (own.has("ftz") && own.type().bits == 16))
    return;
  const Format format = own.type().format;
  const std::string type = (own.has("ftz") ? ".ftz" : "") + own.name.substr(own.name.rfind('.'));
  const std::string same = own.has("ftz") ? "cvt.ftz.f32.f32" : "mov" + type;
  if (own.operation() != "mul") {
    if (own.from[0] == own.from[1]) own = {same, own.to, {own.from[0]}};
    return;
  }
  for (size_t k = 0; k < 2 && is_one_of(own.name, "mul" + type, "mul.rn" + type); ++k) {
    const double factor = own.from[k].is_constant() ? decode(format, own.from[k].value) : 0;
    if (own.has("rn") ? factor == 1 && own.type().bits > 16 : magnitude(factor) == 1)
      own = {factor == 1 ? same : "neg" + type, own.to, {own.from[1 - k]}};
  }
}

bool is_square(const Instruction& own) {
  return own.operation() == "mul" && own.type().kind == 'f' && own.from.at(0) == own.from.at(1);
}

// A reciprocal undoes a reciprocal, and turns an ex2(x) that nothing else reads into ex2(-x). A square needs
// no abs.
void apply_identities(Listing& listing) {
  const Flow flow(listing);
  const Listing before = listing;
  const auto source_of = [&](const Instruction& own) {
    return own.from.size() == 1 && flow.is_single(own.from[0]) ? flow.source_of(before, own.from[0])
                                                               : Instruction();
  };
  for (Block& block : listing.blocks) {
    for (Instruction& own : std::exchange(block.code, {})) {
      const Instruction inner = source_of(own);
      if (own.name == "rcp.approx.ftz.f32" && inner.name == own.name) own = {"mov.f32", own.to, inner.from};
      if (own.name == "rcp.approx.ftz.f32" && inner.name == "ex2.approx.ftz.f32" &&
          flow.readers[own.from[0].reg].size() == 1) {
        block.code.push_back({"neg.f32", {listing.new_register(32)}, inner.from});
        own = {inner.name, own.to, block.code.back().to};
      }
      if (own.name == "abs.f32" && inner.name == "neg.f32" && is_square(source_of(inner)))
        own = {"mov.f32", own.to, inner.from};
      if (is_one_of(own.name, "abs.f32", "abs.ftz.f32") && is_square(inner))
        own.name = own.has("ftz") ? "cvt.ftz.f32.f32" : "mov.f32";
      drop_idle_step(own);
      block.code.push_back(std::move(own));
    }
  }
}

bool reads_arguments(const Instruction& own) {
  return own.operation() == "ld" && (own.has("param") || own.has("local") || own.has("shared"));
}

// For each register, whether it may depend on the result of such an instruction.
std::vector<bool> reached_from(const Listing& listing, bool (*is_origin)(const Instruction&)) {
  std::vector<bool> reached(listing.widths.size());
  const auto is_reached = [&](Operand operand) { return !operand.is_constant() && reached[operand.reg]; };
  for (bool grew = true; std::exchange(grew, false);) {
    for (const Block& block : listing.blocks) {
      for (const Instruction& own : block.code) {
        for (const Operand result : own.to) {
          if (!is_reached(result) && (std::ranges::any_of(own.from, is_reached) || is_origin(own)))
            reached[result.reg] = grew = true;
        }
      }
    }
  }
  return reached;
}

// ptxas may know an operand that the folding here leaves, such as one that a loop computes.
void doubt_units(Listing& listing) {
  const std::vector<bool> unknown = reached_from(
      listing, [](const Instruction& own) { return reads_arguments(own) || is_never_folded(own); });
  for (Block& block : listing.blocks) {
    for (Instruction& own : std::exchange(block.code, {})) {
      if (!is_folded_unit(own) || (!own.from.at(0).is_constant() && unknown[own.from[0].reg])) {
        block.code.push_back(std::move(own));
        continue;
      }
      const std::array values{listing.new_register(32), listing.new_register(32)};
      const Operand doubt =
          listing.new_doubt(fmt::format("whether it computes {} of a constant itself", own.operation()));
      block.code.push_back({own.name, {values[0]}, own.from});
      block.code.push_back(as_folded({own.name, {values[1]}, own.from}));
      block.code.push_back({"either.b32", own.to, {values[0], values[1], doubt}});
    }
  }
}

}  // namespace

void follow_ptxas(Listing& listing, const std::vector<std::string>& flags) {
  for (const std::string& flag : flags) {
    const bool is_for_text =
        std::ranges::any_of(std::array{"-D", "-U", "-I", "--define-macro", "--include-path"},
                            [&](const char* start) { return flag.starts_with(start); });
    if (!is_for_text && !math::is_known_cuda_flag(flag)) refuse_instruction("what ptxas does under " + flag);
  }
  simplify(listing, folding);
  apply_identities(listing);
  simplify(listing, folding);
  doubt_units(listing);
  if (!math::fuses(flags)) return;
  const std::vector<bool> varying = reached_from(listing, reads_arguments);
  refuse_doubtful_fusion(listing, varying);
  contract(listing, varying);
}

}  // namespace ulplab::emulator
