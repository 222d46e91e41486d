// A mul and an add that name no rounding may become an fma. ptxas makes them one if they are in one block and
// the product is read by nothing but such sums, perhaps through neg. A sum takes its first product, and a
// product that one sum reads comes before one that several do.
#include <algorithm>
#include <map>

#include "kernels/emulator/ptxas.hpp"
#include "kernels/emulator/simplify.hpp"

namespace ulplab::emulator {
namespace {

bool is_loose(const Instruction& own) {
  const std::vector<Type> types = own.types();
  return types.size() == 1 && types[0].kind == 'f' && own.from.size() == 2 && own.to.size() == 1 &&
         std::ranges::none_of(std::array{"rn", "rz", "rm", "rp"}, std::bind_front(&Instruction::has, &own));
}

// A product, as one operand of a sum.
struct Term {
  size_t product;
  size_t sum;
  size_t operand;
  bool negated;
  bool sure = true;
};

class Contraction {
 public:
  Contraction(Listing& listing, const Flow& flow, const std::vector<bool>& varying, int block)
      : listing_(&listing),
        flow_(&flow),
        varying_(&varying),
        block_(block),
        code_(std::exchange(listing.blocks[block].code, {})) {}

  void run() {
    choose();
    for (size_t k = 0; k < code_.size(); ++k) {
      if (const auto [first, end] = chosen_.equal_range(k); first != end) {
        fuse(code_[k], first, end);
      } else if (!scale(k)) {
        listing_->blocks[block_].code.push_back(code_[k]);
      }
    }
  }

 private:
  using Chosen = std::multimap<size_t, Term>;

  // Gives whether every reader is a sum that could take it.
  bool find_terms(size_t product, Operand value, bool negated, std::vector<Term>& terms) const {
    if (!flow_->is_single(value)) return false;
    return std::ranges::all_of(flow_->readers[value.reg], [&](Site site) {
      if (site.block != block_ || site.index == code_.size()) return false;
      const Instruction& own = code_[site.index];
      if (own.operation() == "neg" && own.type().kind == 'f')
        return find_terms(product, own.to.at(0), !negated, terms);
      const bool fits = is_one_of(own.operation(), "add", "sub") && is_loose(own) &&
                        own.has("ftz") == code_[product].has("ftz") &&
                        own.type().format == code_[product].type().format &&
                        own.type().count == code_[product].type().count;
      if (!fits || std::ranges::count(terms, site.index, &Term::sum) > 0) return false;
      terms.push_back({product, site.index, own.from[0] == value ? 0U : 1U, negated});
      return true;
    });
  }

  void choose() {
    std::vector<std::vector<Term>> shared;
    for (size_t k = 0; k < code_.size(); ++k) {
      const Instruction& own = code_[k];
      std::vector<Term> terms;
      if (own.operation() != "mul" || !is_loose(own) || own.has("sat") ||
          !find_terms(k, own.to[0], false, terms))
        continue;
      for (Term& term : terms) term.sure = (*varying_)[own.to[0].reg];
      if (terms.size() == 1) chosen_.emplace(terms[0].sum, terms[0]);
      if (terms.size() > 1) shared.push_back(terms);
    }
    std::erase_if(shared, [&](const std::vector<Term>& terms) {
      return std::ranges::any_of(terms, [&](const Term& term) {
        return chosen_.contains(term.sum) && chosen_.find(term.sum)->second.sure;
      });
    });
    for (const std::vector<Term>& terms : shared) {
      for (const Term& term : terms) chosen_.emplace(term.sum, term);
    }
    // Which of two shared products wins is not known.
    for (const std::vector<Term>& terms : shared) {
      const bool competes =
          std::ranges::any_of(terms, [&](const Term& term) { return chosen_.count(term.sum) > 1; });
      for (auto& [sum, term] : chosen_) term.sure &= !competes || term.product != terms[0].product;
    }
  }

  Operand emit(std::string name, std::vector<Operand> from, int bits) {
    const Operand result = listing_->new_register(bits);
    listing_->blocks[block_].code.push_back({std::move(name), {result}, std::move(from)});
    return result;
  }

  void fuse(const Instruction& sum, Chosen::const_iterator first, Chosen::const_iterator end) {
    const int bits = sum.type().width();
    const auto negated = [&](Operand x, bool negates) {
      return negates ? emit("neg" + sum.name.substr(sum.name.rfind('.')), {x}, bits) : x;
    };
    std::vector<Term> terms;
    for (; first != end; ++first) terms.push_back(first->second);
    std::ranges::sort(terms, std::greater(), &Term::operand);
    Operand result = emit(sum.name, sum.from, bits);
    for (const Term& term : terms) {
      const bool subtracts = sum.operation() == "sub";
      const std::vector<Operand>& factors = code_[term.product].from;
      const Operand fused =
          emit("fma.rn" + sum.name.substr(3),
               {negated(factors[0], term.negated != (subtracts && term.operand == 1)), factors[1],
                negated(sum.from[1 - term.operand], subtracts && term.operand == 0)},
               bits);
      result = term.sure ? fused
                         : emit(fmt::format("either.b{}", bits),
                                {result, fused,
                                 listing_->new_doubt(fmt::format("whether it fuses a {} with an {}",
                                                                 code_[term.product].name, sum.name))},
                                bits);
    }
    listing_->blocks[block_].code.push_back({fmt::format("mov.b{}", bits), sum.to, {result}});
  }

  // An f32 product can be scaled by up to 8 either way before it is rounded, which shows only at the ends of
  // the range.
  bool scale(size_t index) {
    const Instruction& own = code_[index];
    if (!is_one_of(own.name, "mul.f32", "mul.ftz.f32", "mul.rn.f32", "mul.rn.ftz.f32")) return false;
    if (std::ranges::any_of(chosen_, [&](const auto& entry) { return entry.second.product == index; }))
      return false;
    const size_t k = own.from.at(0).is_constant() ? 0 : 1;
    const Operand product = own.from.at(1 - k);
    const double factor = own.from.at(k).is_constant() ? decode(f32, own.from[k].value) : 0;
    if (!is_one_of(factor, 0.125, 0.25, 0.5, 2, 4, 8) || !flow_->is_single(product) ||
        flow_->sources[product.reg].block != block_ || flow_->readers[product.reg].size() > 1)
      return false;
    const Instruction& inner = code_[flow_->sources[product.reg].index];
    const bool flushes = own.has("ftz");
    if (inner.name != (flushes ? "mul.ftz.f32" : "mul.f32")) return false;
    const auto wide = [&](Operand x) {
      return emit("cvt.f64.f32", {flushes ? emit("cvt.ftz.f32.f32", {x}, 32) : x}, 64);
    };
    const Operand exact = emit(
        "mul.rn.f64",
        {emit("mul.rn.f64", {wide(inner.from.at(0)), wide(inner.from.at(1))}, 64), constant(bits_of(factor))},
        64);
    const Operand rounded = emit(flushes ? "cvt.rn.ftz.f32.f64" : "cvt.rn.f32.f64", {exact}, 32);
    listing_->blocks[block_].code.push_back({"mul.rn.f32", own.to, {rounded, constant(encode(f32, 1))}});
    return true;
  }

  Listing* listing_;
  const Flow* flow_;
  const std::vector<bool>* varying_;
  int block_;
  std::vector<Instruction> code_;
  Chosen chosen_;  // By their sums.
};

}  // namespace

void contract(Listing& listing) {
  const Flow flow(listing);
  const std::vector<bool> varying = varying_registers(listing);
  for (int block = 0; block < std::ssize(listing.blocks); ++block)
    Contraction(listing, flow, varying, block).run();
}

}  // namespace ulplab::emulator
