// A mul and an add that name no rounding may become an fma. ptxas makes them one if the product is read by
// nothing but such sums, and either has a constant factor or has no branch between it and them. A sum takes
// its first product, and a product that one sum reads comes before one that several do.
#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "kernels/emulator/known_ranges.hpp"
#include "kernels/emulator/ptxas.hpp"
#include "kernels/emulator/simplify.hpp"

namespace ulplab::emulator {
namespace {

// Whether ptxas makes it a call, or code with a slow path.
bool branches(const Instruction& own) {
  if (own.name == "parted") return true;
  if (!is_one_of(own.operation(), "div", "rem", "sqrt", "rcp") || own.has("approx") || own.has("folded"))
    return false;
  return own.type().kind == 'f' || own.type().bits == 64;
}

// A product, as one operand of a sum.
struct Term {
  size_t product;
  size_t sum;
  size_t operand;
  bool negated;
  bool sure;
};

class Contraction {
 public:
  // The blocks' code is put end to end, with a mark after each.
  Contraction(Listing& listing, const std::vector<bool>& varying)
      : listing_(&listing), flow_(listing), varying_(&varying) {
    for (Block& block : listing.blocks) {
      starts_.push_back(code_.size());
      std::ranges::move(std::exchange(block.code, {}), std::back_inserter(code_));
      code_.push_back({"parted"});
    }
    starts_.push_back(code_.size());
  }

  void run() {
    choose();
    for (block_ = 0; block_ < listing_->blocks.size(); ++block_) {
      for (size_t k = starts_[block_]; k + 1 < starts_[block_ + 1]; ++k) {
        if (code_[k].operation() == "mul" && is_loose(code_[k])) keep_factors(k);
        if (const auto [first, end] = chosen_.equal_range(k); first != end) {
          fuse(code_[k], first, end);
        } else if (!scale(k)) {
          listing_->blocks[block_].code.push_back(code_[k]);
        }
      }
    }
  }

 private:
  using Chosen = std::multimap<size_t, Term>;

  [[nodiscard]] size_t place_of(Site site) const { return starts_[site.block] + site.index; }
  [[nodiscard]] bool varies(Operand operand) const {
    return !operand.is_constant() && (*varying_)[operand.reg];
  }

  // Nothing if that is in doubt: with constant operands, the branch may be gone.
  [[nodiscard]] std::optional<bool> is_straight(size_t from, size_t to) const {
    std::optional straight = true;
    for (const Instruction& own : std::span(code_).subspan(from, to - from)) {
      if (!branches(own)) continue;
      if (own.from.empty() || !std::ranges::all_of(own.from, &Operand::is_constant)) return false;
      straight.reset();
    }
    return straight;
  }

  [[nodiscard]] bool may_be_positive(Operand value) const {
    return may_be_known_positive(value, f32, [&](Operand own) {
      return flow_.is_single(own) ? &code_[place_of(flow_.sources[own.reg])] : nullptr;
    });
  }

  // Gives whether every reader is a sum that could take it.
  bool find_terms(size_t product, Operand value, bool negated, std::vector<Term>& terms) const {
    const Instruction& mul = code_[product];
    bool all = flow_.is_single(value);
    for (const Site site : all ? flow_.readers[value.reg] : std::vector<Site>()) {
      const size_t place = place_of(site);
      std::optional<bool> straight = place > product;
      if (place > product && std::ranges::none_of(mul.from, &Operand::is_constant))
        straight = is_straight(product, place);
      if (straight == false) {
        all = false;
        continue;
      }
      const Instruction& own = code_[place];
      const bool takes_size = is_one_of(own.name, "abs.f32", "abs.ftz.f32") && may_be_positive(value);
      const bool passes_on =
          takes_size || (own.operation() == "neg" && own.type().kind == 'f') || own.name == "cvt.ftz.f32.f32";
      if (passes_on && (mul.has("ftz") || !own.has("ftz"))) {
        const size_t known = terms.size();
        // If one that flushes is the product's only reader, each of its own readers has a copy of the
        // product.
        all &= find_terms(product, own.to.at(0), negated != (own.operation() == "neg"), terms) ||
               (own.has("ftz") && flow_.readers[value.reg].size() == 1);
        for (Term& term : std::span(terms).subspan(known)) term.sure &= !takes_size;
        continue;
      }
      const bool fits = is_one_of(own.operation(), "add", "sub") && is_loose(own) &&
                        own.has("ftz") == mul.has("ftz") && own.type().format == mul.type().format &&
                        own.type().count == mul.type().count && own.from[0] != own.from[1];
      all &= fits;
      // A product of constants may be moved out of the loop first.
      if (fits)
        terms.push_back(
            {product, place, own.from[0] == value ? 0U : 1U, negated, straight && varies(mul.to[0])});
    }
    return all;
  }

  void choose() {
    std::vector<std::vector<Term>> shared;
    for (size_t k = 0; k < code_.size(); ++k) {
      const Instruction& own = code_[k];
      std::vector<Term> terms;
      if (own.operation() != "mul" || !is_loose(own) || own.has("sat") ||
          !find_terms(k, own.to[0], false, terms))
        continue;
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
      const bool competes = std::ranges::any_of(
          terms, [&](const Term& term) { return chosen_.count(term.sum) > 1 || !term.sure; });
      for (auto& [sum, term] : chosen_) term.sure &= !competes || term.product != terms[0].product;
    }
  }

  Operand emit(std::string name, std::vector<Operand> from, int bits) {
    const Operand result = listing_->new_register(bits);
    listing_->blocks[block_].code.push_back({std::move(name), {result}, std::move(from)});
    return result;
  }

  // A later block may find their registers changed.
  void keep_factors(size_t product) {
    const int bits = code_[product].type().width();
    for (const Operand factor : code_[product].from)
      factors_[product].push_back(emit(fmt::format("mov.b{}", bits), {factor}, bits));
  }

  Operand either(Operand a, Operand b, int bits, std::string doubt) {
    return emit(fmt::format("either.b{}", bits), {a, b, listing_->new_doubt(std::move(doubt))}, bits);
  }

  void finish(const Instruction& own, Operand result) {
    listing_->blocks[block_].code.push_back({fmt::format("mov.b{}", own.type().width()), own.to, {result}});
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
      const Instruction& product = code_[term.product];
      const Operand fused = emit(
          "fma.rn" + sum.name.substr(3),
          {negated(factors_.at(term.product)[0], term.negated != (subtracts && term.operand == 1)),
           factors_.at(term.product)[1], negated(sum.from[1 - term.operand], subtracts && term.operand == 0)},
          bits);
      result = term.sure ? fused
                         : either(result, fused, bits,
                                  fmt::format("whether it fuses {} with {}", product.name, sum.name));
    }
    finish(sum, result);
  }

  [[nodiscard]] Operand before_flush(Operand operand) const {
    if (!flow_.is_single(operand) || flow_.readers[operand.reg].size() > 1) return operand;
    const Instruction& source = code_[place_of(flow_.sources[operand.reg])];
    return source.name == "cvt.ftz.f32.f32" ? source.from.at(0) : operand;
  }

  // An f32 product can be scaled by up to 8 either way before it is rounded, which shows only at the ends of
  // the range. It is exact in f64.
  bool scale(size_t index) {
    const Instruction& own = code_[index];
    if (!is_one_of(own.name, "mul.f32", "mul.ftz.f32", "mul.rn.f32", "mul.rn.ftz.f32")) return false;
    const size_t k = own.from.at(0).is_constant() ? 0 : 1;
    const Operand product = before_flush(own.from.at(1 - k));
    const double factor = own.from.at(k).is_constant() ? decode(f32, own.from[k].value) : 0;
    if (!is_one_of(factor, 0.125, 0.25, 0.5, 2, 4, 8) || !flow_.is_single(product) ||
        flow_.readers[product.reg].size() > 1)
      return false;
    const size_t source = place_of(flow_.sources[product.reg]);
    const bool flushes = own.has("ftz");
    if (source > index || code_[source].name != (flushes ? "mul.ftz.f32" : "mul.f32") ||
        scaled_.contains(source))
      return false;
    scaled_.insert(index);
    const std::vector<Operand>& factors = factors_.at(source);
    const auto read = [&](Operand x) { return emit(flushes ? "cvt.ftz.f32.f32" : "mov.b32", {x}, 32); };
    const Operand a = emit("cvt.f64.f32", {read(factors.at(0))}, 64);
    const Operand b = emit("cvt.f64.f32", {read(factors.at(1))}, 64);
    const Operand exact = emit("mul.rn.f64", {emit("mul.rn.f64", {a, b}, 64), constant(bits_of(factor))}, 64);
    // The last product gives a NaN its usual bits.
    const Operand rounded = emit(
        "mul.rn.f32",
        {emit(flushes ? "cvt.rn.ftz.f32.f64" : "cvt.rn.f32.f64", {exact}, 32), constant(encode(f32, 1))}, 32);
    finish(own, varies(product) ? rounded
                                : either(emit(own.name, own.from, 32), rounded, 32,
                                         "whether it scales a product before rounding it"));
    return true;
  }

  Listing* listing_;
  Flow flow_;
  const std::vector<bool>* varying_;
  std::vector<Instruction> code_;
  std::vector<size_t> starts_;  // Of each block, and then the end.
  size_t block_ = 0;            // That is being written.
  std::map<size_t, std::vector<Operand>> factors_;
  Chosen chosen_;  // By their sums.
  std::set<size_t> scaled_;
};

}  // namespace

bool is_loose(const Instruction& own) {
  const std::vector<Type> types = own.types();
  return types.size() == 1 && types[0].kind == 'f' && own.from.size() == 2 && own.to.size() == 1 &&
         std::ranges::none_of(std::array{"rn", "rz", "rm", "rp"}, std::bind_front(&Instruction::has, &own));
}

void contract(Listing& listing, const std::vector<bool>& varying) { Contraction(listing, varying).run(); }

}  // namespace ulplab::emulator
