#include "experiments/judge/array_formula.hpp"

#include <map>
#include <set>

#include "experiments/judge/array_functions.hpp"
#include "experiments/math/true_function.hpp"
#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab::judge {
namespace {

using graph::Kind;
using graph::Value;

class ArrayParser {
 public:
  ArrayParser(std::string_view text, graph::Builder& builder, NamedValues names, bool by_user)
      : text_(text), builder_(&builder), names_(std::move(names)), placed_(!by_user) {}

  // Bindings and then the result, parted by semicolons or line breaks.
  Value program() {
    check_expression(text_, "`ref`");
    for (;;) {
      skip_separators();
      const size_t start = at_;
      const std::string name(word());
      const bool binds = !name.empty() && !sees("==") && takes("=");
      if (!binds) at_ = start;
      Value value = expression();
      const bool ended = takes(";") || takes("\n");
      skip_separators();
      if (at_ == text_.size()) {
        for (const auto& [unread, place] : unread_) refuse_unread(unread, place);
        return value;
      }
      if (!ended) refuse(at_, "an operator is missing here, or this is none");
      if (!binds) refuse(start, "only the last statement may lack a name");
      if (const auto [before, is_new] = unread_.emplace(name, start); !is_new)
        refuse_unread(name, before->second);
      names_[name] = std::move(value);
    }
  }

  std::set<std::string, std::less<>> used;

 private:
  [[noreturn]] void refuse(size_t at, std::string_view cause) {
    placed_ = true;
    refuse_at(text_, "`ref`", at, cause);
  }

  // It is how a line that was meant to go on, with "+ x" below it, shows.
  [[noreturn]] void refuse_unread(std::string_view name, size_t at) {
    refuse(at, fmt::format("{} is never used; a statement goes on over a line break only within parentheses",
                           in_quotes(name)));
  }

  // What the builder refuses is shown at its place.
  template <class Build>
  Value placed(size_t at, const Build& build) {
    try {
      return build();
    } catch (const InputError& error) {
      if (placed_) throw;
      refuse(at, error.what());
    }
  }

  // Within parentheses a line break is a blank.
  void skip() {
    at_ = std::min(text_.size(), text_.find_first_not_of(parentheses_ > 0 ? " \t\r\n" : " \t\r", at_));
  }
  void skip_separators() { at_ = std::min(text_.size(), text_.find_first_not_of(" \t\r\n;", at_)); }

  bool sees(std::string_view token) {
    skip();
    return text_.substr(at_).starts_with(token);
  }

  bool takes(std::string_view token) {
    const bool seen = sees(token);
    if (seen) at_ += token.size();
    return seen;
  }

  void expect(std::string_view token) {
    if (!takes(token)) refuse(at_, fmt::format("'{}' is missing here", token));
  }

  static bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

  std::string_view word() {
    skip();
    const size_t start = at_;
    if (at_ < text_.size() && std::isdigit(static_cast<unsigned char>(text_[at_])) != 0) return {};
    while (at_ < text_.size() && is_word(text_[at_])) ++at_;
    return text_.substr(start, at_ - start);
  }

  Value step(Kind kind, std::vector<Value> operands) {
    return builder_->elementwise(kind, std::move(operands));
  }
  Value negation(const Value& x) { return step(Kind::equal, {x, builder_->constant(0)}); }

  Value expression() {
    Value test = binary(0);
    const size_t at = at_;
    if (!takes("?")) return test;
    const Nesting nesting(*this);
    const Value yes = expression();
    expect(":");
    const Value no = expression();
    return placed(at, [&] { return where(test, yes, no); });
  }

  Value combined(std::string_view op, const Value& a, const Value& b) {
    if (op[0] == '|') return negation(where(a, builder_->constant(0), negation(b)));
    if (op[0] == '&') return negation(where(a, negation(b), builder_->constant(1)));
    if (op == "==" || op == "!=")
      return op == "==" ? step(Kind::equal, {a, b}) : negation(step(Kind::equal, {a, b}));
    if (op[0] == '<' || op[0] == '>')
      return step(op.size() == 1 ? Kind::less : Kind::less_equal,
                  op[0] == '<' ? std::vector{a, b} : std::vector{b, a});
    if (op == "@") return builder_->matmul(a, b);
    if (op == "+" || op == "-") return op == "+" ? a + b : a - b;
    return op == "*" ? a * b : a / b;
  }

  Value binary(size_t level) {
    static const std::array<std::vector<std::string_view>, 5> levels{
        {{"||", "|"}, {"&&", "&"}, {"==", "!=", "<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "@"}}};
    if (level == levels.size()) return unary();
    Value value = binary(level + 1);
    for (bool first = true;; first = false) {
      skip();
      const size_t at = at_;
      const auto op =
          std::ranges::find_if(levels.at(level), [&](std::string_view token) { return takes(token); });
      if (op == levels.at(level).end()) return value;
      if (!first && levels.at(level).front() == "==")
        refuse(at, "C and Python read a chain of comparisons differently; write a < x & x < b");
      const Value right = binary(level + 1);
      value = placed(at, [&] { return combined(*op, value, right); });
    }
  }

  struct Nesting {
    explicit Nesting(ArrayParser& in) : parser(&in) {
      if (++in.depth_ > 4 * expression_nesting_limit) in.refuse(in.at_, "it nests too deeply");
    }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --parser->depth_; }
    ArrayParser* parser;
  };

  Value unary() {
    const Nesting nesting(*this);
    if (takes("+")) return unary();
    if (takes("!") || takes("~")) return negation(unary());
    if (takes("-")) {
      const Value x = unary();
      const std::optional<double> number = number_in(x);
      return number ? builder_->constant(-*number) : -x;
    }
    Value value = primary();
    while (takes(".")) {
      const size_t at = at_;
      const std::string_view member = word();
      if (member != "T" && member != "mT")
        refuse(at, "an array has only .T and .mT; write a function, as in sum(x, -1)");
      if (member == "T" && value.view.rank() > 2)
        refuse(at, "libraries differ on .T of more than two axes; .mT swaps the last two");
      value = transposed(value);
    }
    if (sees("^")) refuse(at_, "write ** or pow for a power");
    const size_t at = at_;
    if (!takes("**")) return value;
    const Value exponent = unary();
    return placed(at, [&] { return call_array_function("pow", {{value, exponent}}, *builder_); });
  }

  // A number or a named constant, as `ref` has them everywhere.
  Value literal(size_t start, std::string_view token) {
    return placed(start, [&] { return builder_->apply(math::read_reference(token, true).formula, {}, {}); });
  }

  Value number() {
    const size_t start = at_;
    const std::string_view exponents = lowercase(text_.substr(at_, 2)) == "0x" ? "pP" : "eE";
    while (at_ < text_.size() && (is_word(text_[at_]) || text_[at_] == '.' ||
                                  ((text_[at_] == '+' || text_[at_] == '-') &&
                                   exponents.find(text_[at_ - 1]) != std::string_view::npos)))
      ++at_;
    const std::string_view token = text_.substr(start, at_ - start);
    if (!is_number(token) && !(token.ends_with('f') && is_number(token.substr(0, token.size() - 1))))
      refuse(start, fmt::format("{} is not a number", in_quotes(token)));
    const auto parsed = parse_number(token, f64);
    return parsed && !parsed->changed ? builder_->constant(parsed->value) : literal(start, token);
  }

  Value primary() {
    if (takes("(")) {
      ++parentheses_;
      Value value = expression();
      expect(")");
      --parentheses_;
      return value;
    }
    const size_t start = at_;
    if (at_ < text_.size() &&
        (std::isdigit(static_cast<unsigned char>(text_[at_])) != 0 || text_[at_] == '.'))
      return number();
    const std::string_view name = word();
    if (name.empty()) refuse(start, "a name or a number is missing here");
    if (takes("(")) return call(start, name);
    if (const auto found = names_.find(name); found != names_.end()) {
      used.emplace(name);
      unread_.erase(found->first);
      return found->second;
    }
    if (name == "inf" || name == "INFINITY") return builder_->constant(infinity());
    if (name == "nan" || name == "NAN") return builder_->constant(quiet_nan());
    if (lowercase(name) == "true" || lowercase(name) == "false")
      return builder_->constant(lowercase(name) == "true" ? 1 : 0);
    if (name == "pi" ||
        std::ranges::any_of(named_constants, [&](const auto& known) { return name == known.first; }))
      return literal(start, name);
    std::vector<std::string> known(names_.size());
    std::ranges::transform(names_, known.begin(), [](const auto& entry) { return entry.first; });
    refuse(start, fmt::format("no array is named {}; there are {}", in_quotes(name), listed(known)));
  }

  Value call(size_t start, std::string_view name) {
    ++parentheses_;
    Arguments arguments;
    while (!takes(")")) {
      if (!arguments.positional.empty() || !arguments.keywords.empty()) expect(",");
      const size_t before = at_;
      std::string keyword(word());
      if (!keyword.empty() && !sees("==") && takes("=")) {
        if (keyword == "dim") keyword = "axis";
        if (keyword == "keepdim") keyword = "keepdims";
        arguments.keywords[keyword] = expression();
        continue;
      }
      at_ = before;
      arguments.positional.push_back(expression());
      arguments.ends_with_digits =
          text_.substr(before, at_ - before).find_first_not_of("-0123456789 ") == std::string_view::npos;
    }
    --parentheses_;
    return placed(start, [&] { return call_array_function(name, std::move(arguments), *builder_); });
  }

  std::string_view text_;
  graph::Builder* builder_;
  NamedValues names_;
  std::map<std::string, size_t> unread_;  // Bindings, and where they are.
  size_t at_ = 0;
  int parentheses_ = 0;
  int depth_ = 0;
  bool placed_;  // An error already has its column, or needs none.
};

}  // namespace

Value read_array_formula(std::string_view text, graph::Builder& builder, const NamedValues& names,
                         bool by_user) {
  ArrayParser parser(text, builder, names, by_user);
  Value result = parser.program();
  for (const auto& [name, value] : names) {
    if (by_user && !parser.used.contains(name))
      throw InputError("`ref` does not use the array {}", in_quotes(name));
  }
  return result;
}

}  // namespace ulplab::judge
