#include "reference/graph.hpp"

#include <unordered_map>

#include "lab/numeric/quantiser.hpp"
#include "reference/formula/operations.hpp"
#include "reference/linear/refinement.hpp"
#include "reference/ziv.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab::reference {
namespace {

using graph::Kind;

// Enough for a double-double's 106 bits, with a margin.
constexpr Precision step_bits = 160;

// operand(k, i) is term i of operand k, where an elementwise step has one.
using Operands = std::function<Known(size_t k, u64 i)>;

Interval point_at(double value) { return Interval(53, value); }

Interval interval_of(DoubleDouble x) {
  Interval centre = point_at(x.high);
  if (x.low != 0) {
    add_exactly(centre.low, exactly(x.low));
    centre.high = centre.low;
  }
  if (x.radius == 0) return centre;
  // An interval is open, and the radius may be attained.
  return outward(step_bits, [&](Float& r, mpfr_rnd_t to) {
    mpfr_add_d(r, centre.low, with_sign(to == MPFR_RNDD, (x.radius * radius_growth) + f64.min_subnormal()),
               to);
  });
}

Known extreme_of(const Interval& a, const Interval& b, int direction, Precision precision) {
  if (is_nan_point(a) || is_nan_point(b)) return is_nan_point(a) ? a : b;
  if (const std::optional<int> sign = order(a, b)) {
    const bool first = sign == 0 ? (mpfr_signbit(a.low) != 0) == (direction < 0) : sign == direction;
    return first ? a : b;
  }
  return outward(precision, [&](Float& r, mpfr_rnd_t to) {
    (to == MPFR_RNDD ? mpfr_min : mpfr_max)(r, end(a, to), end(b, to), to);
  });
}

Known of_two(Kind kind, Real function, const Known& a, const Known& b, Precision precision) {
  if (!a || !b) return std::nullopt;
  switch (kind) {
    case Kind::add: return apply(Real::add, *a, *b, precision);
    case Kind::subtract: return apply(Real::add, *a, negated(*b), precision);
    case Kind::multiply: return apply(Real::multiply, *a, *b, precision);
    case Kind::divide: return apply(Real::divide, *a, *b, precision);
    case Kind::call: return apply(function, *a, *b, precision);
    case Kind::minimum: return extreme_of(*a, *b, -1, precision);
    case Kind::maximum: return extreme_of(*a, *b, 1, precision);
    default: break;
  }
  if (is_nan_point(*a) || is_nan_point(*b)) return point_at(0);
  const std::optional<int> sign = order(*a, *b);
  if (!sign) return std::nullopt;
  return point_at((sign < 0 && kind != Kind::equal) || (sign == 0 && kind != Kind::less) ? 1 : 0);
}

// Each end is rounded to odd in binary64, which keeps it on its side of any narrower format's ties.
Known quantised_over(Real function, const Interval& x) {
  const auto at = [&](const Float& end) {
    const double cut = mpfr_get_d(end, MPFR_RNDZ);
    return quantised(function, is_nan(cut) || mpfr_cmp_d(end, cut) == 0 ? cut : double_of(bits_of(cut) | 1));
  };
  const double low = at(x.low);
  return low == at(x.high) || is_nan(low) ? Known(point_at(low)) : std::nullopt;
}

Known folded(const graph::Node& node, u64 terms, const Operands& operand, Precision precision) {
  Known result;
  for (u64 i = 0; i < terms && (i == 0 || result); ++i) {
    Known term = operand(0, i);
    if (node.kind == Kind::product) term = of_two(Kind::multiply, {}, term, operand(1, i), precision);
    result =
        i == 0 ? term
               : of_two(node.kind == Kind::largest ? Kind::maximum : Kind::add, {}, result, term, precision);
  }
  return result;
}

// Of a node that is elementwise, or that folds so many terms.
Known step_value(const graph::Node& node, u64 terms, const Operands& operand, Precision precision) {
  if (is_accumulation(node.kind) || node.kind == Kind::largest)
    return folded(node, terms, operand, precision);
  Known a = operand(0, 0);
  if (!a) return std::nullopt;
  if (node.kind == Kind::select)
    return a->is_point() || side_of(*a) != 0 ? operand(is_zero_point(*a) ? 2 : 1, 0) : std::nullopt;
  if (node.operands.size() == 2) return of_two(node.kind, node.function, a, operand(1, 0), precision);
  if (node.kind == Kind::negate) return negated(*a);
  if (node.kind == Kind::abs) return absolute(*a);
  if (node.kind == Kind::is_nan) return point_at(is_nan_point(*a) ? 1 : 0);
  if (node.kind != Kind::call) return a;
  return is_quantiser(node.function) ? quantised_over(node.function, *a)
                                     : apply(node.function, *a, precision);
}

Interval as_point(const ExactSum& sum) {
  if (sum.special() != 0) return point_at(sum.special());
  Float total(53);
  Float part(64);
  sum.for_each_part([&](i64 whole, int scale) {
    mpfr_set_sj_2exp(part, whole, scale, MPFR_RNDN);
    add_exactly(total, part);
  });
  return {total, total};
}

}  // namespace

class ElementTruth::Evaluation {
 public:
  Evaluation(const graph::Graph& graph, std::span<const Array* const> inputs, Precision precision)
      : graph_(&graph), inputs_(inputs), precision_(precision) {}

  Known root(int index, u64 address) {
    constexpr size_t most_kept = 1 << 18;
    if (kept_.size() > most_kept) kept_.clear();
    return at(index, address);
  }

 private:
  Known at(int index, u64 address) {
    const graph::Node& node = graph_->nodes[index];
    if (node.kind == Kind::input) return point_at((*inputs_[node.index])[address]);
    if (node.kind == Kind::iota) return point_at(static_cast<double>(address));
    const u64 key = (address * graph::node_limit) + index;
    if (const auto found = kept_.find(key); found != kept_.end()) return found->second;
    return kept_.emplace(key, computed(node, address)).first->second;
  }

  Known at(const graph::View& view, u64 index) { return at(view.node, view.address(index)); }

  Known computed(const graph::Node& node, u64 address) {
    if (node.kind == Kind::constant) return constant(node);
    if (node.kind == Kind::put || node.kind == Kind::scatter_add) return written(node, address);
    if (node.kind == Kind::gather) {
      const std::optional<double> place = index_at(node.operands[1], address);
      if (!place) return std::nullopt;
      const bool inside = *place >= 0 && *place < static_cast<double>(node.operands[0].size());
      return inside ? at(node.operands[0], static_cast<u64>(*place)) : point_at(quiet_nan());
    }
    u64 first = address;
    u64 terms = 1;
    if (node.kind == Kind::scan) {
      terms += address % node.length();
      first -= terms - 1;
    } else if (is_accumulation(node.kind) || node.kind == Kind::largest) {
      terms = node.length();
      first *= terms;
    }
    if (is_accumulation(node.kind) && graph_->reads_inputs(node)) return exact_sum(node, first, terms);
    return step_value(
        node, terms, [&](size_t k, u64 i) { return at(node.operands[k], first + i); }, precision_);
  }

  [[nodiscard]] Known constant(const graph::Node& node) const {
    if (node.text.empty()) return interval_of(node.value);
    return correctly_rounded(precision_, [&](Float& r, mpfr_rnd_t to) {
      return node.text == "pi" ? mpfr_const_pi(r, to) : mpfr_strtofr(r, node.text.c_str(), nullptr, 0, to);
    });
  }

  [[nodiscard]] Known exact_sum(const graph::Node& node, u64 first, u64 terms) const {
    const graph::View& a = node.operands.front();
    const graph::View& b = node.operands.back();
    const Array& as = *inputs_[graph_->nodes[a.node].index];
    const Array& bs = *inputs_[graph_->nodes[b.node].index];
    ExactSum sum;
    for (i64 i = a.address(first), j = b.address(first); terms-- > 0;
         i += a.strides.back(), j += b.strides.back())
      sum.add_product(as[i], node.kind == Kind::product ? bs[j] : 1);
    return as_point(sum);
  }

  std::optional<double> index_at(const graph::View& view, u64 index) {
    const Known value = at(view, index);
    return value && value->is_point() ? std::optional(std::floor(mpfr_get_d(value->low, MPFR_RNDD)))
                                      : std::nullopt;
  }

  Known written(const graph::Node& node, u64 address) {
    Known value = at(node.operands[0], address);
    for (u64 i = 0, count = node.operands[1].size(); i < count; ++i) {
      const std::optional<double> place = index_at(node.operands[1], i);
      if (!place) return std::nullopt;
      if (*place != static_cast<double>(address)) continue;
      const Known term = at(node.operands[2], i);
      value = node.kind == Kind::put ? term : of_two(Kind::add, {}, value, term, precision_);
    }
    return value;
  }

  const graph::Graph* graph_;
  std::span<const Array* const> inputs_;
  Precision precision_;
  std::unordered_map<u64, Known> kept_;
};

ElementTruth::ElementTruth(const graph::Graph& graph, std::span<const Array* const> inputs, int most_bits)
    : graph_(&graph), inputs_(inputs), most_bits_(most_bits) {}
ElementTruth::~ElementTruth() = default;

std::optional<Decision> ElementTruth::decide(int node, u64 address, double got, Format format, Depth depth) {
  const auto enclose = [&](Precision precision) {
    std::unique_ptr<Evaluation>& evaluation = by_precision_[precision];
    if (!evaluation) evaluation = std::make_unique<Evaluation>(*graph_, inputs_, precision);
    return evaluation->root(node, address);
  };
  return decide_within(enclose, 192, most_bits_, got, format, depth);
}

bool refutes(DoubleDouble claim, const graph::Node& node,
             std::span<const std::vector<DoubleDouble>> operands) {
  if (!claim.known()) return false;
  const auto centre = [&](size_t k, u64 i) -> Known {
    const DoubleDouble x = operands[k][i];
    return x.known() ? Known(interval_of({x.high, x.low})) : std::nullopt;
  };
  const Known truth = step_value(node, operands[0].size(), centre, step_bits);
  if (!truth) return false;
  if (is_nan(claim.high) || is_nan_point(*truth)) return is_nan(claim.high) != is_nan_point(*truth);
  return order(*truth, interval_of(claim)).value_or(0) != 0;
}

DoubleDouble enclose(Real function, DoubleDouble a, DoubleDouble b) {
  const auto over = [&](DoubleDouble x, DoubleDouble y) {
    return arity(function) == 1 ? apply(function, interval_of(x), step_bits)
                                : apply(function, interval_of(x), interval_of(y), step_bits);
  };
  const Known value = a.known() && b.known() ? over(a, b) : std::nullopt;
  const Known centre = value ? value : over({a.high, a.low}, {b.high, b.low});
  if (!centre) return {quiet_nan(), 0, infinity()};
  const double high = mpfr_get_d(centre->low, MPFR_RNDN);
  if (!is_finite(high))
    return {high, 0, value && value->is_point() && mpfr_number_p(value->low) == 0 ? 0 : infinity()};
  Interval rest =
      outward(step_bits, [&](Float& r, mpfr_rnd_t to) { mpfr_sub_d(r, end(*centre, to), high, to); });
  const double low = mpfr_get_d(rest.low, MPFR_RNDD);
  mpfr_sub_d(rest.high, rest.high, low, MPFR_RNDU);
  const double radius = value ? magnitude(mpfr_get_d(rest.high, MPFR_RNDU)) : infinity();
  return {high, low == 0 ? 0 : low, radius};
}

}  // namespace ulplab::reference
