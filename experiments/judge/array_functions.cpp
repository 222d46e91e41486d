#include "experiments/judge/array_functions.hpp"

#include "experiments/math/true_function.hpp"
#include "lab/failure.hpp"
#include "lab/formula/builtins.hpp"
#include "lab/graph/layers.hpp"
#include "lab/graph/scaled.hpp"
#include "lab/names.hpp"
#include "lab/text.hpp"

namespace ulplab::judge {
namespace {

using graph::Axes;
using graph::Kind;
using graph::Value;

class ArrayCall {
 public:
  ArrayCall(std::string_view name, Arguments arguments, graph::Builder& builder)
      : name_(name), arguments_(std::move(arguments)), builder_(&builder) {}

  Value result() {
    if (arguments_.positional.empty()) throw InputError("{} needs an argument", in_quotes(name_));
    std::optional<Value> found = movement();
    if (!found) found = over_axes();
    if (!found)
      found = builder_->one_step(builder_->type_for(arguments_.positional), [&] { return elementwise(); });
    if (!arguments_.keywords.empty())
      throw InputError("{} has no keyword {}", name_, in_quotes(arguments_.keywords.begin()->first));
    return *found;
  }

 private:
  [[nodiscard]] const Value& at(size_t k) const { return arguments_.positional[k]; }
  [[nodiscard]] size_t count() const { return arguments_.positional.size(); }

  // Whether it is that function, which then must have so many arguments.
  [[nodiscard]] bool is(std::string_view name, size_t arguments) const {
    if (name == name_ && count() != arguments)
      throw InputError("{} takes {}", name_, counted(arguments, "argument"));
    return name == name_;
  }

  [[nodiscard]] i64 integer(const Value& x) const {
    const double value = number_in(x).value_or(0.5);
    if (value != std::floor(value) || magnitude(value) > array_limit)
      throw InputError("{} needs a whole number there", name_);
    return static_cast<i64>(value);
  }

  std::optional<Value> named(const char* name) {
    auto given = arguments_.keywords.extract(name);
    return given ? std::optional(given.mapped()) : std::nullopt;
  }

  std::optional<i64> keyword(const char* name) {
    const std::optional<Value> given = named(name);
    return given ? std::optional(integer(*given)) : std::nullopt;
  }

  // The arguments after the first.
  [[nodiscard]] std::vector<i64> integers() const {
    std::vector<i64> found(count() - 1);
    std::transform(arguments_.positional.begin() + 1, arguments_.positional.end(), found.begin(),
                   [&](const Value& x) { return integer(x); });
    return found;
  }

  [[nodiscard]] Value reshaped() const {
    const std::vector<i64> extents = integers();
    Extents shape(extents.size());
    std::ranges::transform(extents, shape.begin(),
                           [](i64 extent) { return extent == -1 ? 1 : std::max<i64>(extent, 0); });
    if (const auto free = std::ranges::find(extents, -1); free != extents.end() && count_of(shape) > 0)
      shape[free - extents.begin()] = at(0).view.size() / count_of(shape);
    return builder_->reshape(at(0), shape);
  }

  std::optional<Value> movement() {
    const Value& x = at(0);
    if (name_ == "reshape") return reshaped();
    if (name_ == "transpose" && count() == 1) return transposed(x);
    if (is("transpose", 3)) {
      const Axes axes = graph::resolved(integers(), x.shape());
      return x.seen_as(x.view.moved(axes[1], axes[0]).moved(axes[0] + 1, axes[1]));
    }
    if (is("iota", 1)) {
      if (integer(x) < 1) throw InputError("iota needs a count of at least 1");
      return builder_->iota(integer(x));
    }
    if (is("gather", 2)) return builder_->gather(x, at(1));
    if (is("put", 3)) return builder_->put(Kind::put, x, at(1), at(2));
    if (is("scatter_add", 3)) return builder_->put(Kind::scatter_add, x, at(1), at(2));
    if (is("where", 3)) return where(x, at(1), at(2));
    if (is("scaled_matmul", 4))
      return graph::scaled_matmul({"the first factor", x, at(2), named("global_a")},
                                  {"the second factor", at(1), at(3), named("global_b")}, false)
          .first;
    if (is("stored", 1)) return builder_->cast(x, builder_->node_of(x).narrowest.value_or(f64), Kind::stored);
    for (const auto& [name, format] : all_formats) {
      if (is(name, 1)) return builder_->cast(x, format);
    }
    return std::nullopt;
  }

  // In C the second argument of max is a number, and in NumPy an axis.
  [[nodiscard]] bool is_extreme_over_axes() const {
    if (name_ != "max" && name_ != "min") return name_ == "amax" || name_ == "amin";
    const double second = count() == 2 && arguments_.ends_with_digits ? number_in(at(1)).value_or(0) : 0;
    if (second < 0 && second >= -static_cast<double>(at(0).view.rank()))
      throw InputError(
          "write a{0}(x, {1}) for the {0}imum over that axis, or {0}(x, {1}.0) to compare with that number",
          name_, second);
    return count() == 1;
  }

  std::optional<Value> over_axes() {
    static constexpr auto names = std::to_array<std::string_view>(
        {"sum", "mean", "var", "logsumexp", "softmax", "log_softmax", "cumsum"});
    const bool extreme = is_extreme_over_axes();
    if (!extreme && std::ranges::count(names, name_) == 0) return std::nullopt;
    const Value& x = at(0);
    Axes axes = integers();
    if (const std::optional<i64> axis = keyword("axis")) axes.push_back(*axis);
    if (name_ == "cumsum") {
      if (axes.size() > 1) throw InputError("cumsum runs along one axis");
      return builder_->scan(axes.empty() ? builder_->reshape(x, {x.view.size()}) : x,
                            axes.empty() ? 0 : axes[0]);
    }
    const bool normalises = name_.ends_with("softmax");
    if (normalises && axes.empty()) axes = {-1};
    const Value result = builder_->one_step(builder_->type_for({&x, 1}), [&] {
      if (extreme) return name_.ends_with("max") ? largest(x, axes) : -largest(-x, axes);
      if (normalises) return name_ == "softmax" ? softmax(x, axes) : log_softmax(x, axes);
      if (name_ == "var") return variance(x, axes, static_cast<double>(keyword("ddof").value_or(0)));
      if (name_ == "logsumexp") return logsumexp(x, axes);
      return name_ == "sum" ? sum(x, axes) : mean(x, axes);
    });
    return normalises || keyword("keepdims").value_or(1) != 0 ? result : squeezed(result, axes);
  }

  [[nodiscard]] Value extreme(Kind kind, const Value& a, const Value& b) const {
    return builder_->elementwise(kind, {a, b});
  }

  // Libraries multiply for small whole exponents, and take roots for halves.
  [[nodiscard]] std::optional<Value> simple_power() const {
    const double exponent = number_in(at(1)).value_or(0);
    const double size = magnitude(exponent);
    if (size != 0.5 && size != 1 && size != 2 && size != 3) return std::nullopt;
    Value power = size == 0.5 ? call(Real::sqrt, at(0)) : at(0);
    for (int k = 1; k < size; ++k) power = power * at(0);
    return exponent < 0 ? builder_->constant(1) / power : power;
  }

  [[nodiscard]] Value elementwise() const {
    const Value& x = at(0);
    const auto number = [&](double value) { return builder_->constant(value); };
    if (is("relu", 1)) return extreme(Kind::maximum, x, number(0));
    if (is("maximum", 2)) return extreme(Kind::maximum, x, at(1));
    if (is("minimum", 2)) return extreme(Kind::minimum, x, at(1));
    if (is("clamp", 3) || is("clip", 3))
      return extreme(Kind::minimum, extreme(Kind::maximum, x, at(1)), at(2));
    if (is("fma", 3) || is("fmaf", 3)) return (x * at(1)) + at(2);
    if (is("square", 1)) return x * x;
    // As every library has it, although it cancels in the negative tail.
    if (is("gelu", 1))
      return x * number(0.5) * (number(1) + call(Real::erf, x / call(Real::sqrt, number(2))));
    if (const std::optional<Value> power = is("pow", 2) ? simple_power() : std::nullopt) return *power;
    const std::optional<Builtin> builtin = builtin_named(name_, math::meaning_named(name_), true);
    if (!builtin || builtin->arguments > 2) throw InputError("there is no function {}", in_quotes(name_));
    static_cast<void>(is(name_, builtin->arguments));
    Formula formula;
    formula.root =
        builtin->build(formula, {formula.variable(Op::x), count() > 1 ? formula.variable(Op::y) : -1, -1});
    return builder_->apply(formula, x, arguments_.positional.back());
  }

  std::string_view name_;
  Arguments arguments_;
  graph::Builder* builder_;
};

}  // namespace

std::optional<double> number_in(const Value& x) {
  const graph::Node& node = x.builder->node_of(x);
  return node.kind == Kind::constant && node.text.empty() && x.view.rank() == 0
             ? std::optional(node.value.high)
             : std::nullopt;
}

Value call_array_function(std::string_view name, Arguments arguments, graph::Builder& builder) {
  return ArrayCall(name, std::move(arguments), builder).result();
}

}  // namespace ulplab::judge
