#include "lab/formula/parse.hpp"

#include <algorithm>
#include <cctype>
#include <span>

#include <fmt/format.h>

#include "lab/failure.hpp"
#include "lab/formula/builtins.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab {
namespace {

bool in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

// A cause that names a parameter is Worded.
template <class Cause>
[[noreturn]] void refuse_column(std::string_view text, const char* option, size_t at, const Cause& cause) {
  const size_t from = at - std::min<size_t>(at, 60);
  std::string shown(text.substr(from, 100));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, ' ');
  throw InputError("{}, column {}: {}\n  {}\n  {:>{}}", worded(option), at + 1, cause, printable(shown), '^',
                   at - from + 1);
}

class FormulaParser {
 public:
  FormulaParser(std::string_view text, const Dialect& dialect) : text_(text), dialect_(&dialect) {
    formula().as_written = dialect.as_written;
  }

  Parsed parse() {
    result_.formula.root = conditional().node;
    if (skip_blanks() < text_.size()) {
      const bool raises = text_[at_] == '^';
      refuse(at_, raises ? "^ is not a power in C; write pow(a, b)"
                         : fmt::format("an operator should come before {}", in_quotes(token())));
    }
    return std::move(result_);
  }

 private:
  struct Value {
    int node;
    bool integer = false;  // Of its type in C.
    int step = -1;
    std::string_view text;
  };

  template <class Cause>
  [[noreturn]] void refuse(size_t at, const Cause& cause) const {
    refuse_column(text_, dialect_->option, at, cause);
  }
  Formula& formula() { return result_.formula; }

  size_t skip_blanks() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])) != 0) ++at_;
    return at_;
  }

  // The next word, number or operator, which stays unread.
  std::string_view token() {
    const std::string_view rest = text_.substr(skip_blanks());
    for (const std::string_view pair :
         {"<=", ">=", "==", "!=", "&&", "||", "::", "**", "++", "--", "<<", ">>"}) {
      if (rest.starts_with(pair)) return pair;
    }
    const bool number =
        !rest.empty() && (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1])));
    size_t length = 0;
    while (length < rest.size()) {
      const char c = rest[length];
      const bool sign = number && (c == '+' || c == '-') &&
                        std::string_view("eEpP").find(rest[length - 1]) != std::string_view::npos;
      if (!in_word(c) && !sign && !(number && c == '.') && static_cast<unsigned char>(c) < 128) break;
      ++length;
    }
    return rest.substr(0, std::max<size_t>(length, 1));
  }

  bool take(std::string_view wanted) {
    if (token() != wanted) return false;
    end_ = at_ += wanted.size();
    return true;
  }

  void expect(std::string_view wanted) {
    if (!take(wanted))
      refuse(at_, fmt::format("'{}' is missing {}", wanted,
                              at_ < text_.size() ? "before " + in_quotes(token()) : "at the end"));
  }

  [[nodiscard]] std::string_view since(size_t begin) const { return text_.substr(begin, end_ - begin); }

  Value step(size_t begin, int node, bool integer, std::span<const Value> operands,
             std::string_view operation) {
    Step& made = result_.steps.emplace_back(
        Step{std::string(since(begin)), begin, node, integer, std::string(operation)});
    for (const Value& operand : operands) made.operands.push_back({std::string(operand.text), operand.step});
    return {node, integer, static_cast<int>(result_.steps.size()) - 1, since(begin)};
  }

  int truth_value(int node, bool negated = false) {
    const int is_zero = formula().make(Op::equal, node, formula().number(0));
    return negated ? is_zero : truth_value(is_zero, true);
  }

  // Counts the depth of a part that may hold others of its kind.
  template <class Part>
  Value nested(const Part& part) {
    if (++depth_ > expression_nesting_limit)
      refuse(at_, fmt::format("it nests deeper than the limit of {}", expression_nesting_limit));
    const Value value = part();
    --depth_;
    return value;
  }

  Value inner() {
    return nested([&] { return conditional(); });
  }

  Value conditional() {
    const size_t begin = skip_blanks();
    const Value test = binary(0);
    if (!take("?")) return test;
    const Value yes = inner();
    expect(":");
    const Value no = inner();
    return step(begin, formula().make(Op::select, test.node, yes.node, no.node), yes.integer && no.integer,
                std::array{test, yes, no}, "?");
  }

  int operate(std::string_view op, int a, int b) {
    Formula& f = formula();
    if (op == "||") return f.make(Op::select, a, f.number(1), truth_value(b));
    if (op == "&&") return f.make(Op::select, a, truth_value(b), f.number(0));
    if (op == "==" || op == "!=") return truth_value(f.make(Op::equal, a, b), op == "!=");
    if (op[0] == '>') std::swap(a, b);
    if (op[0] == '<' || op[0] == '>') return f.make(op.size() == 1 ? Op::less : Op::less_equal, a, b);
    return f.call(std::array{Real::add, Real::subtract, Real::multiply,
                             Real::divide}[std::string_view("+-*/").find(op[0])],
                  a, b);
  }

  Value binary(size_t level) {
    static const std::vector<std::vector<std::string_view>> levels{
        {"||"}, {"&&"}, {"==", "!="}, {"<", "<=", ">", ">="}, {"+", "-"}, {"*", "/"}};
    if (level == levels.size()) return unary();
    const size_t begin = skip_blanks();
    Value left = binary(level + 1);
    for (std::string_view op = token(); std::ranges::count(levels[level], op) > 0; op = token()) {
      const size_t place = at_;
      take(op);
      const Value right = binary(level + 1);
      const bool integers = left.integer && right.integer;
      if (op == "/" && integers && !dialect_->exact)
        refuse(
            place,
            worded(
                "this divides two integers, which in C drops the fraction; make one a float, or give `ref`"));
      left =
          step(begin, operate(op, left.node, right.node), integers || level < 4, std::array{left, right}, op);
    }
    if (token() == "**") refuse(at_, "** is not a power in C; write pow(a, b)");
    return left;
  }

  // Whether the type that comes next is an integer's. Nothing, with nothing read, if no type does.
  std::optional<bool> type() {
    for (const char* name : {"float", "double", "half", "__half", "nv_bfloat16", "__nv_bfloat16"}) {
      if (take(name)) return false;
    }
    if (take("long")) {
      take("long");
      return true;
    }
    return take("int") ? std::optional(true) : std::nullopt;
  }

  Value cast(size_t begin, bool integer, Value value) {
    return step(begin,
                integer
                    ? formula().call(Real::add, formula().call(Real::trunc, value.node), formula().number(0))
                    : value.node,
                integer, std::array{value}, "");
  }

  Value parenthesised() {
    expect("(");
    const Value value = inner();
    expect(")");
    return value;
  }

  Value unary() {
    const size_t begin = skip_blanks();
    const auto operand = [&] { return nested([&] { return unary(); }); };
    if (take("+")) return operand();
    if (take("-")) {
      const Value value = operand();
      // An integer has no -0.
      const int node = value.integer ? formula().call(Real::subtract, formula().number(0), value.node)
                                     : formula().make(Op::negate, value.node);
      const bool literal = value.step < 0 && formula().nodes()[value.node].op == Op::number;
      if (literal && double_of(formula().nodes()[value.node].bits) != 0)
        return {formula().make(Op::negate, value.node), value.integer, -1, since(begin)};
      return value.step < 0 ? Value{node, value.integer, -1, since(begin)}
                            : step(begin, node, value.integer, std::array{value}, "-");
    }
    if (take("!")) {
      const Value value = operand();
      return step(begin, truth_value(value.node, true), true, std::array{value}, "!");
    }
    if (take("static_cast")) {
      expect("<");
      const auto integer = type();
      if (!integer) refuse(at_, "only casts to a floating type, int or long are known");
      expect(">");
      return cast(begin, *integer, parenthesised());
    }
    if (const auto integer = type()) return cast(begin, *integer, parenthesised());
    if (token() != "(") {
      Value value = primary();
      value.text = since(begin);
      return value;
    }
    take("(");
    if (const auto integer = type(); integer && take(")")) return cast(begin, *integer, operand());
    at_ = begin;
    return parenthesised();
  }

  Value literal(std::string_view word, size_t at) {
    const std::string text = lowercase(word);
    const bool hex = text.starts_with("0x");
    const bool floating = text.find_first_of(hex ? "p" : ".e") != std::string::npos;
    const bool single = floating && text.ends_with('f');
    const std::string digits = text.substr(0, text.size() - (single ? 1 : 0));
    const auto parsed = digits.find('d') == std::string::npos || hex
                            ? parse_number(digits, single ? f32 : f64)
                            : std::nullopt;
    if (!parsed)
      refuse(at, fmt::format(
                     "{} is not a number{}", in_quotes(word),
                     word.find_first_of("xy") != std::string::npos && !hex ? "; a product needs its *" : ""));
    if (!floating && !hex && !dialect_->exact && text.size() > 1 && text[0] == '0')
      refuse(at, "a leading 0 makes this octal in C");
    if (!is_finite(parsed->value) || (parsed->changed && parsed->value == 0))
      refuse(at, fmt::format("{} is out of range", in_quotes(word)));
    const bool exact = parsed->changed && !single && (dialect_->exact || !floating);
    return {exact ? formula().decimal(digits) : formula().number(parsed->value), !floating};
  }

  Value primary() {
    const size_t begin = skip_blanks();
    if (take("std")) expect("::");
    take("::");
    const std::string_view word = token();
    if (word.empty()) refuse(at_, "a value is missing at the end");
    if (!in_word(word[0]) && !(word[0] == '.' && word.size() > 1))
      refuse(at_, fmt::format("a value should come before {}", in_quotes(word)));
    take(word);
    if (is_digit(word[0]) || word[0] == '.') return literal(word, begin);
    if (word == "x" || word == "y") return {formula().variable(word == "x" ? Op::x : Op::y)};
    if (word == "pi" && dialect_->exact) return {formula().make(Op::pi)};
    if (word == "INFINITY" || word == "NAN")
      return {formula().number(word == "NAN" ? quiet_nan() : infinity())};
    for (const auto& [name, definition] : named_constants) {
      if (word == name) return literal(definition, begin);
    }
    if (token() == "(") return function_call(word, begin);
    refuse(begin, fmt::format("unknown name {}; the variables are x and y{}", in_quotes(word),
                              word == "pi" ? ", and in code pi is M_PI" : ""));
  }

  Value function_call(std::string_view name, size_t begin) {
    const std::optional<Builtin> builtin =
        builtin_named(name, dialect_->function_named(name), dialect_->exact);
    if (!builtin)
      refuse(begin, Failure("the meaning of {} is not known; {}", in_quotes(name),
                            worded(dialect_->exact ? "ulplab math --list shows the functions"
                                                   : "state the truth with `ref`"))
                        .worded());
    std::vector<Value> arguments;
    std::array<int, 3> nodes{-1, -1, -1};
    for (expect("("); arguments.empty() || take(",");) arguments.push_back(inner());
    expect(")");
    if (arguments.size() != builtin->arguments)
      refuse(begin, fmt::format("{} takes {}, not {}", name, counted(builtin->arguments, "argument"),
                                arguments.size()));
    std::ranges::transform(arguments, nodes.begin(), &Value::node);
    const bool integer =
        (name == "min" || name == "max" || name == "abs") && std::ranges::all_of(arguments, &Value::integer);
    return step(begin, builtin->build(formula(), nodes), integer, arguments, name);
  }

  std::string_view text_;
  const Dialect* dialect_;
  Parsed result_;
  size_t at_ = 0;
  size_t end_ = 0;  // Of the last token taken.
  int depth_ = 0;
};

}  // namespace

void refuse_at(std::string_view text, const char* option, size_t at, std::string_view cause) {
  refuse_column(text, option, at, cause);
}

void check_expression(std::string_view text, const char* option) {
  if (trimmed(text).empty()) throw InputError("{} is empty", worded(option));
  if (text.size() > expression_length_limit)
    throw InputError("{} has {}, and the limit is {}; put long code in a file, for `source`", worded(option),
                     counted(text.size(), "character"), grouped(expression_length_limit));
  std::vector<size_t> open;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '(') open.push_back(at);
    if (text[at] == ')' && open.empty()) refuse_at(text, option, at, "this ')' closes nothing");
    if (text[at] == ')') open.pop_back();
    if (open.size() > expression_nesting_limit)
      refuse_at(text, option, at,
                fmt::format("it nests deeper than the limit of {}", expression_nesting_limit));
  }
  if (!open.empty()) refuse_at(text, option, open.back(), "this '(' is never closed");
}

Parsed parse_formula(std::string_view text, const Dialect& dialect) {
  check_expression(text, dialect.option);
  return FormulaParser(text, dialect).parse();
}

bool mentions(std::string_view text, std::string_view word) {
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || (!in_word(text[at - 1]) && text[at - 1] != '.')) &&
        (end == text.size() || !in_word(text[end])))
      return true;
  }
  return false;
}

}  // namespace ulplab
