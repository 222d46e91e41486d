#include "reference/formula/rational.hpp"

namespace ulplab::reference {
namespace {

// For digits with an optional point and exponent, which lie within a double's range.
void set_decimal(mpq_ptr q, const std::string& text) {
  const size_t mark = std::min(text.find('e'), text.size());
  std::string digits = text.substr(0, mark);
  long exponent = mark < text.size() ? std::stol(text.substr(mark + 1)) : 0;
  if (const size_t point = digits.find('.'); point != std::string::npos)
    exponent -= std::ssize(digits.erase(point, 1)) - static_cast<long>(point);
  const std::string zeros(std::abs(exponent), '0');
  mpq_set_str(q, (exponent < 0 ? digits + "/1" + zeros : digits + zeros).c_str(), 10);
  mpq_canonicalize(q);
}

}  // namespace

Rationals::Value Rationals::value(int node) {
  if (const auto found = values_.find(node); found != values_.end()) return found->second;
  Value made = compute(call_.formula->nodes()[node]);
  if (made && mpz_size(mpq_numref(made.get())) + mpz_size(mpq_denref(made.get())) > 1024) made = nullptr;
  return values_[node] = made;
}

Rationals::Value Rationals::compute(const Node& node) {
  Value q(new __mpq_struct, [](mpq_ptr old) {
    mpq_clear(old);
    delete old;
  });
  mpq_init(q.get());
  if (node.op == Op::x || node.op == Op::y || node.op == Op::number) {
    const double number = std::array{call_.x, call_.y, double_of(node.bits)}[static_cast<size_t>(node.op)];
    if (!is_finite(number)) return nullptr;
    mpq_set_d(q.get(), number);
    return q;
  }
  if (node.op == Op::decimal && !node.decimal.starts_with("0x")) {
    set_decimal(q.get(), node.decimal);
    return q;
  }
  const bool sign = node.op == Op::negate || node.op == Op::abs;
  const bool arithmetic = node.op == Op::call && is_arithmetic(node.function);
  const Value a = sign || arithmetic ? value(node.operands[0]) : nullptr;
  const Value b = arithmetic ? value(node.operands[1]) : a;
  if (!a || !b || (node.function == Real::divide && mpq_sgn(b.get()) == 0)) return nullptr;
  if (sign) (node.op == Op::abs ? mpq_abs : mpq_neg)(q.get(), a.get());
  if (arithmetic)
    std::array{mpq_add, mpq_sub, mpq_mul,
               mpq_div}[static_cast<size_t>(node.function) - static_cast<size_t>(Real::add)](q.get(), a.get(),
                                                                                             b.get());
  return q;
}

Known Rationals::interval(int node, Precision precision) {
  const Value q = value(node);
  if (!q) return std::nullopt;
  return correctly_rounded(precision, [&](Float& r, mpfr_rnd_t to) { return mpfr_set_q(r, q.get(), to); });
}

}  // namespace ulplab::reference
