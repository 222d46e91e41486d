#include "reference/program.hpp"

#include "reference/exp_table.hpp"
#include "reference/formula/operations.hpp"
#include "reference/linear/refinement.hpp"
#include "reference/ziv.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab::reference {
namespace {

using Step = Program::Step;

constexpr size_t terms_per_task = 1 << 14;
constexpr size_t table_worthy = 1 << 17;

void add_to(Known& sum, const Known& term, Precision precision) {
  const auto finite = [](const Interval& x) {
    return mpfr_number_p(x.low) != 0 && mpfr_number_p(x.high) != 0;
  };
  if (!sum || !term) {
    sum.reset();
  } else if (finite(*sum) && finite(*term) && mpfr_get_prec(sum->low) >= precision) {
    mpfr_add(sum->low, sum->low, term->low, MPFR_RNDD);
    mpfr_add(sum->high, sum->high, term->high, MPFR_RNDU);
  } else {
    sum = apply(Real::add, *sum, *term, precision);
  }
}

// Merges the results of piece(begin, end) in an order that does not depend on the threads.
template <class T, class Piece, class Merge>
T in_pieces(size_t count, const Piece& piece, const Merge& merge) {
  if (count <= terms_per_task) return piece(0, count);
  const size_t size = std::max(terms_per_task, count / 1024);
  std::vector<T> parts((count + size - 1) / size);
  parallel_chunks(count, [&](size_t begin, size_t end) { parts[begin / size] = piece(begin, end); }, size);
  for (size_t i = 1; i < parts.size(); ++i) merge(parts[0], parts[i]);
  return parts[0];
}

}  // namespace

// Scalars, inner products and the computed factors of products are found once. The rest is computed afresh
// for each element.
class LaneTruth::Evaluation {
 public:
  Evaluation(const Program& program, int root, size_t lane, Precision precision, u64& cost)
      : program_(&program), lane_(lane), precision_(precision), kept_(root + 1) {
    for (const int index : program.needed(root)) {
      const Program::Node& node = program.nodes[index];
      if (node.step == Step::exp && node.width >= table_worthy && precision <= 384) table_.emplace(precision);
      const auto factor = [&](const Program::Node& user) {
        return user.step == Step::times && user.a == index;
      };
      const bool shared =
          node.inner || (node.step != Step::input && std::ranges::any_of(program.nodes, factor));
      if (node.width > 1 && !shared) continue;
      std::vector<Known> values;
      values.reserve(node.width);
      for (size_t j = 0; j < node.width; ++j) values.push_back(at(index, j, cost));
      kept_[index] = std::move(values);
    }
  }

  Known at(int index, size_t j, u64& cost) const {
    cost += work(index, j);
    Scratch scratch(kept_.size());
    return value(index, j, scratch);
  }

 private:
  using Scratch = std::vector<Known>;

  [[nodiscard]] u64 work(int index, size_t j) const {
    if (index < 0 || !kept_[index].empty()) return 0;
    const Program::Node& node = program_->nodes[index];
    const u64 weight = (precision_ / 192) * std::max<Precision>(1, precision_ / 768);
    if (node.step < Step::shift) return (2 * weight) + work(node.a, j) + work(node.b, j);
    const size_t terms = node.step == Step::scan ? j + 1 : program_->nodes[node.a].width;
    return (8 * weight) + (input_of(node.a) != nullptr ? terms / 32 : 4 * terms * weight);
  }

  [[nodiscard]] const Program::Table* input_of(int index) const {
    const Program::Node& node = program_->nodes[index];
    return node.step == Step::input ? &program_->tables[node.table] : nullptr;
  }

  const Known& value(int index, size_t j, Scratch& scratch) const {
    const Program::Node& node = program_->nodes[index];
    if (!kept_[index].empty()) return kept_[index][node.width > 1 ? j : 0];
    Known& slot = scratch[index];
    if (node.step == Step::input || node.step == Step::constant) {
      const double x = node.step == Step::input ? input_of(index)->at(lane_, j) : node.constant;
      if (!slot) slot.emplace(53);
      mpfr_set_d(slot->low, x, MPFR_RNDN);
      mpfr_set_d(slot->high, x, MPFR_RNDN);
    } else if (node.step == Step::shift || node.step == Step::finite_shift) {
      const double top = largest(node.a);
      slot.emplace(53, is_finite(top) || node.step == Step::shift ? top : 0);
    } else {
      slot = node.step > Step::finite_shift ? total(node, j) : computed(node, j, scratch);
    }
    return slot;
  }

  Known computed(const Program::Node& node, size_t j, Scratch& scratch) const {
    const Known& a = value(node.a, j, scratch);
    const Known& b = node.b < 0 || node.b == node.a ? a : value(node.b, j, scratch);
    if (!a || !b) return std::nullopt;
    switch (node.step) {
      case Step::add: return apply(Real::add, *a, *b, precision_);
      case Step::subtract:
        return a->is_point() && b->is_point() ? apply(Real::subtract, *a, *b, precision_)
                                              : apply(Real::add, *a, negated(*b), precision_);
      case Step::multiply:
        if (&a != &b || a->is_point() || side_of(*a) == 0) return apply(Real::multiply, *a, *b, precision_);
        return outward(precision_, [&](Float& r, mpfr_rnd_t to) {
          mpfr_sqr(r, end(*a, side_of(*a) > 0 ? to : opposite(to)), to);
        });
      case Step::divide: return apply(Real::divide, *a, *b, precision_);
      case Step::exp:
        if (Known power = table_ ? table_->at(*a) : std::nullopt) return power;
        return apply(Real::exp, *a, precision_);
      default: return apply(node.step == Step::log ? Real::log : Real::sqrt, *a, precision_);
    }
  }

  [[nodiscard]] double largest(int index) const {
    const Program::Table* const input = input_of(index);
    const auto piece = [&](size_t begin, size_t end) {
      Scratch scratch(kept_.size());
      double top = -infinity();
      for (size_t i = begin; i < end; ++i) {
        if (input != nullptr) {
          top = larger(top, input->at(lane_, i));
        } else if (const Known& x = value(index, i, scratch)) {
          top = larger(top, mpfr_get_d(x->high, MPFR_RNDN));
        }
      }
      return top;
    };
    return in_pieces<double>(program_->nodes[index].width, piece,
                             [](double& a, double b) { a = larger(a, b); });
  }

  [[nodiscard]] Known total(const Program::Node& node, size_t j) const {
    const size_t count = node.step == Step::scan ? j + 1 : program_->nodes[node.a].width;
    const auto factor = [&](size_t i) {
      return node.table < 0 ? 1 : program_->tables[node.table].at(lane_, i, j);
    };
    if (const Program::Table* const input = input_of(node.a)) {
      const auto piece = [&](size_t begin, size_t end) {
        ExactSum sum;
        for (size_t i = begin; i < end; ++i) sum.add_product(input->at(lane_, i), factor(i));
        return sum;
      };
      return as_point(in_pieces<ExactSum>(count, piece, [](ExactSum& a, const ExactSum& b) { a.merge(b); }));
    }
    const auto piece = [&](size_t begin, size_t end) {
      Scratch scratch(kept_.size());
      Known sum = Interval(precision_);
      for (size_t i = begin; i < end; ++i) {
        const Known& term = value(node.a, i, scratch);
        if (node.table < 0 || !term) {
          add_to(sum, term, precision_);
        } else {
          add_to(sum, apply(Real::multiply, *term, Interval(53, factor(i)), precision_), precision_);
        }
      }
      return sum;
    };
    return in_pieces<Known>(count, piece, [&](Known& a, const Known& b) { add_to(a, b, precision_); });
  }

  static Interval as_point(const ExactSum& sum) {
    if (sum.special() != 0) return Interval(53, sum.special());
    Float total(53);
    Float part(64);
    sum.for_each_part([&](i64 whole, int scale) {
      mpfr_set_sj_2exp(part, whole, scale, MPFR_RNDN);
      add_exactly(total, part);
    });
    return {total, total};
  }

  const Program* program_;
  size_t lane_;
  Precision precision_;
  std::vector<std::vector<Known>> kept_;
  std::optional<ExpTable> table_;
};

LaneTruth::LaneTruth(const Program& program, int root, size_t lane)
    : program_(&program), root_(root), lane_(lane) {}
LaneTruth::~LaneTruth() = default;

std::optional<Decision> LaneTruth::decide(size_t j, double got, Format format, Depth depth, u64& cost) {
  const auto enclose = [&](Precision precision) {
    std::unique_ptr<Evaluation>& evaluation = by_precision_[precision];
    if (!evaluation) evaluation = std::make_unique<Evaluation>(*program_, root_, lane_, precision, cost);
    return evaluation->at(root_, j, cost);
  };
  // Only an identity needs thousands of bits, and over a long lane they would take minutes.
  return decide_within(enclose, 192, program_->cost(root_) < 1 << 23 ? 3072 : 384, got, format, depth);
}

}  // namespace ulplab::reference
