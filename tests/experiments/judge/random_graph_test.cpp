// Seeded random formulas over arrays. Each is also evaluated here, by code that the product does not share:
// in many bits, and with real roundings. ULPLAB_GRAPHS and ULPLAB_GRAPH_SEED choose others.
#include <cmath>

#include "experiments/judge/question.hpp"
#include "tests/support/judged.hpp"
#include "tests/support/random_formula.hpp"

namespace ulplab::judge {
namespace {

u64 number_from(const char* variable, u64 otherwise) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? std::stoull(text) : otherwise;
}

// Of a matrix, by rows.
struct Term {
  std::string text;
  std::vector<Plain> truth;
  std::vector<double> eager;
  std::vector<double> fused;
};

class RandomGraph {
 public:
  explicit RandomGraph(u64 seed)
      : seed_(seed),
        format_(std::array{f32, bf16, f16, f64}.at(pick(4))),
        rows_(1 + pick(4)),
        width_(1 + pick(24)) {
    const double centre = pick(4) == 0 ? 3 : 0;
    for (const char* name : {"x", "y", "w"}) {
      const u64 rows = name[0] == 'w' ? width_ : rows_;
      const std::vector<double> values = spread_values(rows * width_, pick(1 << 30), centre, 2, format_);
      arrays_.push_back({name, {values.begin(), values.end()}, values, values});
    }
    result = term(2 + static_cast<int>(pick(3)));
  }

  // Its output is rounded to the inputs' format.
  [[nodiscard]] Options question(const std::vector<double>& got) const {
    Options options{"formula", {}, {input_of(got, {rows_, width_}, format_)}, {{"ref", result.text}}};
    for (const Term& array : arrays_) {
      if (result.text.find(fmt::format("({})", array.text)) == std::string::npos) continue;
      options.labels.push_back(array.text);
      options.inputs.push_back(input_of(array.eager, {array.eager.size() / width_, width_}, format_));
    }
    return options;
  }

  Term result;

 private:
  u64 pick(u64 count) { return random_bits(seed_, draws_++) % count; }
  [[nodiscard]] double working(double x) const { return round_to(format_ == f64 ? f64 : f32, x).value; }
  [[nodiscard]] double stored(double x) const { return round_to(format_, working(x)).value; }

  template <class Step>
  [[nodiscard]] Term each(std::string text, const Term& a, const Term& b, const Step& step) const {
    Term made{std::move(text)};
    for (size_t i = 0; i < a.truth.size(); ++i) {
      made.truth.push_back(step(a.truth[i], b.truth[i]));
      made.eager.push_back(stored(step(a.eager[i], b.eager[i])));
      made.fused.push_back(working(step(a.fused[i], b.fused[i])));
    }
    return made;
  }

  // Element (i, j) is the sum of a[i][k] weight(k, j), for k up to last(j), in the working format.
  Term summed(std::string text, const Term& a, const Term* matrix, bool scan) const {
    Term made{std::move(text)};
    for (size_t i = 0; i < a.truth.size(); ++i) {
      Plain truth = 0;
      double eager = 0;
      double fused = 0;
      for (size_t k = 0; k < (scan ? (i % width_) + 1 : width_); ++k) {
        const size_t at = (i / width_ * width_) + k;
        const double weight = matrix != nullptr ? matrix->eager[(k * width_) + (i % width_)] : 1;
        truth += a.truth[at] * weight;
        eager = working(eager + working(a.eager[at] * weight));
        fused = working(std::fma(matrix != nullptr ? stored(a.fused[at]) : a.fused[at], weight, fused));
      }
      made.truth.push_back(truth);
      made.eager.push_back(stored(eager));
      made.fused.push_back(fused);
    }
    return made;
  }

  Term term(int depth) {
    using std::abs, std::exp, std::log1p, std::sin, std::sqrt, std::tanh, std::atan;
    if (depth == 0) {
      Term array = arrays_[pick(2)];
      array.text = fmt::format("({})", array.text);
      return array;
    }
    const Term a = term(depth - 1);
    const u64 choice = pick(15);
    const Term b = choice < 7 ? term(static_cast<int>(pick(depth))) : a;
    const auto text = [&](std::string_view form) { return fmt::format(fmt::runtime(form), a.text, b.text); };
    const auto unary = [&](const char* form, const auto& step) {
      return each(text(form), a, a, [&](const auto& p, const auto&) { return step(p); });
    };
    const auto size = [](const auto& p, const auto&) { return abs(p); };
    const auto plus = [](const auto& p, const auto& q) { return p + q; };
    const auto times = [](const auto& p, const auto& q) { return p * q; };
    switch (choice) {
      case 0: return each(text("({} + {})"), a, b, plus);
      case 1: return each(text("({} - {})"), a, b, [](const auto& p, const auto& q) { return p - q; });
      case 2: return each(text("({} * {})"), a, b, times);
      case 3: {
        const Term below = each("", b, b, [](const auto& p, const auto&) { return abs(p) + 1; });
        return each(text("({} / (abs({}) + 1))"), a, below,
                    [](const auto& p, const auto& q) { return p / q; });
      }
      case 4:
        return each(text("maximum({}, {})"), a, b,
                    [](const auto& p, const auto& q) { return p > q ? p : q; });
      case 5:
        return each(text("({0} < {1} ? {0} : {1} / 2)"), a, b,
                    [](const auto& p, const auto& q) { return p < q ? p : q / 2; });
      case 6: return each(text("({} + sum({}, -1))"), a, summed("", b, nullptr, false), plus);
      case 7: return summed(text("cumsum({}, -1)"), a, nullptr, true);
      case 8: return summed(text("({} @ (w))"), a, &arrays_[2], false);
      case 9: return unary("exp(-abs({}))", [](const auto& p) { return exp(-abs(p)); });
      case 10: return unary("tanh({})", [](const auto& p) { return tanh(p); });
      case 11: return unary("atan({})", [](const auto& p) { return atan(p); });
      case 12: return unary("sin({})", [](const auto& p) { return sin(p); });
      case 13: return unary("({} * 3 / 4)", [&](const auto& p) { return p * 3 / 4; });
      default:
        return each(text("sqrt(abs({}))"), each("", a, a, size), a,
                    [](const auto& p, const auto&) { return sqrt(p); });
    }
  }

  u64 seed_;
  u64 draws_ = 0;
  Format format_;
  u64 rows_;
  u64 width_;
  std::vector<Term> arrays_;
};

}  // namespace

TEST(RandomGraphs, TheRadiusHoldsTheTruthAndRealRoundingsNeverFail) {
  const u64 first = number_from("ULPLAB_GRAPH_SEED", 1);
  const u64 count = number_from("ULPLAB_GRAPHS", 150);
  u64 passed = 0;
  u64 proven = 0;
  u64 elements = 0;
  for (u64 seed = first; seed < first + count; ++seed) {
    const RandomGraph graph(seed);
    const Term& result = graph.result;
    Options options = graph.question(result.eager);
    SCOPED_TRACE(
        fmt::format("seed {}: {} in {}", seed, result.text, name_of(options.outputs[0].tensor.format)));
    const judge::Setup setup = set_up(options, {});
    const std::unique_ptr<Problem> problem = check(options).problem_for(setup.question);
    for (const Fineness fineness : {Fineness::quick, Fineness::fine, Fineness::finest}) {
      const auto truths = problem->enclose({{0, {0, result.truth.size()}}}, fineness);
      for (size_t i = 0; const DoubleDouble x : truths[0].values()) {
        const Plain off = abs(result.truth[i++] - x.high - x.low);
        ++elements;
        if (!x.known()) continue;
        ++proven;
        ASSERT_TRUE(off <= x.radius + Plain(1e-280)) << i << " is off by " << off.convert_to<double>();
      }
    }
    const auto is_number = [](double x) { return is_finite(x); };
    for (const auto& [like, got] : {std::pair("eager", result.eager), {"fused", result.fused}}) {
      if (!std::ranges::all_of(result.eager, is_number)) continue;  // f16 has overflowed.
      options = graph.question(got);
      options.choices["like"] = like;
      const Json row = judged(options);
      EXPECT_NE(row["verdict"], "fail") << like << ", at " << row["details"]["honest_share"];
      passed += static_cast<u64>(row["verdict"] == "pass");
    }
  }
  fmt::print("{} of {} outputs pass, and {} of {} radii are finite.\n", passed, 2 * count, proven, elements);
  EXPECT_GE(10 * passed, 8 * (2 * count));
  EXPECT_GE(10 * proven, 9 * elements);
}

}  // namespace ulplab::judge
