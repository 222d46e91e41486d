#include "reference/formula/truth.hpp"

#include "reference/claim.hpp"
#include "reference/formula/operations.hpp"
#include "reference/formula/rational.hpp"
#include "reference/ziv.hpp"

namespace ulplab::reference {
namespace {

constexpr Precision most_bits = 6144;

// One evaluation, of only the nodes that are asked for.
class Evaluation {
 public:
  Evaluation(const FormulaCall& call, Precision precision)
      : call_(call), precision_(precision), values_(call.formula->nodes().size()), rationals_(call) {}

  const Known& operator[](int node) {
    std::optional<Known>& slot = values_[node];
    if (!slot) {
      slot = compute(call_.formula->nodes()[node]);
      // Only exact arithmetic can show that x * (1 / x) is 1. It is slower, so the first try goes without.
      if (precision_ > 128 && !(*slot && (*slot)->is_point())) {
        if (Known exact = rationals_.interval(node, precision_)) *slot = std::move(exact);
      }
    }
    return *slot;
  }

 private:
  Known compute(const Node& node) {
    const auto number = [](double value) { return Interval(53, value); };
    if (node.op == Op::x || node.op == Op::y) return number(node.op == Op::x ? call_.x : call_.y);
    if (node.op == Op::number) return number(double_of(node.bits));
    if (node.op == Op::pi)
      return correctly_rounded(precision_, [](Float& r, mpfr_rnd_t to) { return mpfr_const_pi(r, to); });
    if (node.op == Op::decimal)
      return correctly_rounded(precision_, [&](Float& r, mpfr_rnd_t to) {
        return mpfr_strtofr(r, node.decimal.c_str(), nullptr, 0, to);
      });

    const Known& a = (*this)[node.operands[0]];
    if (!a) return std::nullopt;
    if (node.op == Op::select)
      return a->is_point() || side_of(*a) != 0 ? (*this)[node.operands[is_zero_point(*a) ? 2 : 1]]
                                               : std::nullopt;
    if (node.op == Op::negate) return negated(*a);
    if (node.op == Op::abs) return absolute(*a);
    if (node.op == Op::is_nan) return number(is_nan_point(*a) ? 1 : 0);
    if (node.operands[1] < 0) return apply(node.function, *a, precision_);

    const Known& b = (*this)[node.operands[1]];
    if (!b) return std::nullopt;
    if (node.op == Op::call) return apply(node.function, *a, *b, precision_);
    if (node.op == Op::minimum || node.op == Op::maximum)
      return extreme(*a, *b, node.op == Op::maximum ? 1 : -1);
    if (is_nan_point(*a) || is_nan_point(*b)) return number(0);
    const std::optional<int> sign = order(*a, *b);
    if (!sign) return std::nullopt;
    return number((sign < 0 && node.op != Op::equal) || (sign == 0 && node.op != Op::less) ? 1 : 0);
  }

  [[nodiscard]] Known extreme(const Interval& a, const Interval& b, int direction) const {
    if (is_nan_point(a) || is_nan_point(b)) return is_nan_point(a) ? b : a;
    if (const std::optional<int> sign = order(a, b)) {
      const bool first = sign == 0 ? (mpfr_signbit(a.low) != 0) == (direction < 0) : sign == direction;
      return first ? a : b;
    }
    // They overlap, so a point among them lies strictly inside the other.
    return outward(precision_, [&](Float& r, mpfr_rnd_t to) {
      (to == MPFR_RNDD ? mpfr_min : mpfr_max)(r, end(a, to), end(b, to), to);
    });
  }

  FormulaCall call_;
  Precision precision_;
  std::vector<std::optional<Known>> values_;
  Rationals rationals_;
};

// Whether the truth is certainly not centre + t, for t at the point or in the open interval from low to high.
bool outside(const FormulaCall& call, double centre, double low, double high) {
  for (const Precision precision : {128, 1536}) {
    Evaluation evaluation(call, precision);
    const Known& truth = evaluation[call.node];
    if (!truth) continue;
    if (is_nan(centre) || is_nan_point(*truth)) return is_nan(centre) != is_nan_point(*truth);
    if (!is_finite(centre)) return order(*truth, Interval(53, centre)) != 0;
    Interval claim(2200, centre);
    mpfr_add_d(claim.low, claim.low, low, MPFR_RNDD);
    mpfr_add_d(claim.high, claim.high, high, MPFR_RNDU);
    if (order(*truth, claim).value_or(0) != 0) return true;
    if (mpfr_lessequal_p(claim.low, truth->low) != 0 && mpfr_lessequal_p(truth->high, claim.high) != 0)
      return false;
  }
  return false;
}

}  // namespace

std::optional<Decision> decide(const FormulaCall& call, double got, Format format, Depth depth, u64* cost) {
  const auto enclose = [&](Precision precision) {
    if (cost != nullptr) *cost += std::max<Precision>(1, (precision / 384) * (precision / 384));
    return Known(Evaluation(call, precision)[call.node]);
  };
  return decide_within(enclose, depth == Depth::figures || format == f64 ? 192 : 96, most_bits, got, format,
                       depth);
}

bool refutes(Ball claim, const FormulaCall& call) {
  return !is_nan(claim.tail.low) && outside(call, claim.head, claim.tail.low, claim.tail.high);
}

bool refutes(Enclosure claim, const FormulaCall& call) {
  if (claim.radius == infinity() && is_finite(claim.mid))
    return claim.side != 0 && outside(call, 0, -infinity(), infinity());
  const double reach = claim.radius * (1 + 0x1p-52);  // The radius itself may be attained.
  if (is_finite(claim.mid) || is_nan(claim.mid))
    return outside(call, claim.mid, claim.side > 0 ? 0 : -reach, claim.side < 0 ? 0 : reach);
  const double sign = sign_of(claim.mid);
  return outside(call, claim.mid, 0, 0) &&
         outside(call, sign * 0x1p200, std::min(0.0, claim.mid), std::max(0.0, claim.mid));
}

bool refutes(Fine claim, const FormulaCall& call) {
  return refutes(claim, [&](Precision precision) { return Known(Evaluation(call, precision)[call.node]); });
}

void find_constants(Formula& formula) {
  formula.constants.clear();
  Evaluation evaluation({&formula, formula.root}, 384);
  for (int index = 0; const Node& node : formula.nodes()) {
    const auto varies = [&](int operand) { return operand >= 0 && !formula.constants[operand]; };
    std::optional<Ball>& ball = formula.constants.emplace_back();
    const int own = index++;
    if (node.op == Op::x || node.op == Op::y || std::ranges::any_of(node.operands, varies)) continue;
    const Known& value = evaluation[own];
    ball = Ball{0, {quiet_nan(), quiet_nan()}};
    if (!value) continue;
    const double head = mpfr_get_d(value->low, MPFR_RNDN);
    const bool special = value->is_point() && mpfr_number_p(value->low) == 0;
    ball = Ball{special || (is_finite(head) && mpfr_number_p(value->high) != 0) ? head : 0};
    if (special) continue;
    const Interval tail =
        outward(53, [&](Float& r, mpfr_rnd_t to) { mpfr_sub_d(r, end(*value, to), ball->head, to); });
    ball->tail = {mpfr_get_d(tail.low, MPFR_RNDD), mpfr_get_d(tail.high, MPFR_RNDU)};
  }
}

}  // namespace ulplab::reference
