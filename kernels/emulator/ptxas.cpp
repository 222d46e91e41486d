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

std::optional<Instruction> folding(const Instruction& own) {
  if (is_folded_unit(own)) return as_folded(own);
  const std::vector<Type> types = own.types();
  const bool is_narrow =
      !types.empty() && types.back().kind == 'f' && types.back().bits == 16 && own.operation() != "cvt";
  if (is_narrow || own.has("approx") || own.operation().starts_with("ld")) return std::nullopt;
  return own;
}

// A reciprocal undoes a reciprocal, and turns ex2(x) into ex2(-x). A product with 1 or -1 is no product.
void apply_identities(Listing& listing) {
  const Flow flow(listing);
  const std::vector<Block> before = listing.blocks;
  for (Block& block : listing.blocks) {
    for (Instruction& own : std::exchange(block.code, {})) {
      if (own.name == "rcp.approx.ftz.f32" && flow.is_single(own.from.at(0))) {
        const Site site = flow.sources[own.from[0].reg];
        const Instruction& inner = before[site.block].code[site.index];
        if (inner.name == own.name) own = {"mov.f32", own.to, inner.from};
        if (inner.name == "ex2.approx.ftz.f32") {
          block.code.push_back({"neg.f32", {listing.new_register(32)}, inner.from});
          own = {inner.name, own.to, block.code.back().to};
        }
      }
      for (size_t k = 0; k < 2 && is_one_of(own.name, "mul.f32", "mul.f64"); ++k) {
        const Format format = own.type().format;
        if (const Operand factor = own.from.at(k);
            factor.is_constant() && magnitude(decode(format, factor.value)) == 1)
          own = {(decode(format, factor.value) == 1 ? "mov" : "neg") + own.name.substr(3),
                 own.to,
                 {own.from.at(1 - k)}};
      }
      block.code.push_back(std::move(own));
    }
  }
}

// ptxas may know an operand that the folding here leaves, such as one that a loop computes.
void doubt_units(Listing& listing) {
  const std::vector<bool> varying = varying_registers(listing);
  for (Block& block : listing.blocks) {
    for (Instruction& own : std::exchange(block.code, {})) {
      if (!is_folded_unit(own) || (!own.from.at(0).is_constant() && varying[own.from[0].reg])) {
        block.code.push_back(std::move(own));
        continue;
      }
      const std::array values{listing.new_register(32), listing.new_register(32)};
      block.code.push_back({own.name, {values[0]}, own.from});
      block.code.push_back(as_folded({own.name, {values[1]}, own.from}));
      block.code.push_back(
          {"either.b32",
           own.to,
           {values[0], values[1],
            listing.new_doubt(fmt::format("whether it computes {} of a constant itself", own.operation()))}});
    }
  }
}

}  // namespace

std::vector<bool> varying_registers(const Listing& listing) {
  std::vector<bool> varying(listing.widths.size());
  const auto varies = [&](Operand operand) { return !operand.is_constant() && varying[operand.reg]; };
  for (bool grew = true; std::exchange(grew, false);) {
    for (const Block& block : listing.blocks) {
      for (const Instruction& own : block.code) {
        const bool loads =
            own.operation() == "ld" && (own.has("param") || own.has("local") || own.has("shared"));
        for (const Operand result : own.to) {
          if (!varies(result) && (loads || std::ranges::any_of(own.from, varies)))
            varying[result.reg] = grew = true;
        }
      }
    }
  }
  return varying;
}

void follow_ptxas(Listing& listing, const std::vector<std::string>& flags) {
  for (const std::string& flag : flags) {
    const bool is_for_text =
        std::ranges::any_of(std::array{"-D", "-U", "-I", "--define-macro", "--include-path"},
                            [&](const char* start) { return flag.starts_with(start); });
    if (!is_for_text && !math::is_cuda_flag(flag)) refuse_instruction("what ptxas does under " + flag);
  }
  simplify(listing, folding);
  apply_identities(listing);
  simplify(listing, folding);
  doubt_units(listing);
  if (math::fuses(flags)) contract(listing);
  simplify(listing, folding);
}

}  // namespace ulplab::emulator
