#include <cfenv>

#include <sys/mman.h>

#include "experiments/math/math.hpp"
#include "tests/support/every_experiment.hpp"

namespace ulplab {
namespace {

Input square(u64 key, Format format = f32, u64 n = 12, double spread = 2) {
  return input_of(spread_values(n * n, key, 0, spread, format), {n, n}, format);
}

TEST(Inputs, GiveTheSameRowsWhateverTheirStrides) {
  for (const auto& [name, format] : formats) {
    const Input a = square(1, format);
    const Input b = square(2, format);
    EXPECT_EQ(every_experiment(scattered(a), scattered(b), {}), every_experiment(a, b, {})) << name;
  }
}

// A write to this page would end the process.
TEST(Inputs, AreNeverWritten) {
  constexpr size_t page = 1 << 16;
  void* const memory = mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::span values(static_cast<float*>(memory), 288);
  std::ranges::copy(spread_values(values.size(), 1), values.begin());
  values[5] = std::bit_cast<float>(0xffc12345);
  ASSERT_EQ(mprotect(memory, page, PROT_READ), 0);
  const Json rows = every_experiment({{values.data(), f32, {12, 12}}}, {{&values[144], f32, {12, 12}}}, {});
  EXPECT_EQ(rows.back()[0]["special_mismatches"], 1);
  munmap(memory, page);
}

TEST(Inputs, AreRoundedToTheFormatThatIsAskedForAndSaySo) {
  const Row row =
      sum::run({.arrays = {pasted("[0.1, 1, 1e9]")}, .algorithms = {"exact"}}, {.format = f16}).rows.at(0);
  EXPECT_EQ(row.format, f16);
  EXPECT_EQ(row.details["inputs"][0]["changed"], 2);
  EXPECT_EQ(row.details["inputs"][0]["overflowed"], 1);
}

// As a library built with -ffast-math would leave every thread.
void spoil_every_thread(bool spoiled) {
#pragma omp parallel num_threads(3)
  {
    std::fesetenv(FE_DFL_ENV);
    if (spoiled) std::fesetround(FE_UPWARD);
#ifdef __x86_64__
    constexpr unsigned flush_both_ways = 0x8040;
    if (spoiled) __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flush_both_ways);
#endif
  }
}

TEST(Context, HoldsASoundModeInEveryThreadAndGivesTheCallersBack) {
  const Input a = square(1, f32, 190, 1e-37);
  const Input b = square(2, f32, 190, 1e-37);
  const Json sound = every_experiment(a, b, {});
  const int threads = omp_get_max_threads();
  Settings settings;
  settings.threads = 3;
  spoil_every_thread(true);
  const Json spoiled = every_experiment(a, b, settings);
  const int rounding = std::fegetround();
  spoil_every_thread(false);
  EXPECT_EQ(spoiled, sound);
  EXPECT_EQ(rounding, FE_UPWARD);
  EXPECT_EQ(omp_get_max_threads(), threads);
  EXPECT_EQ(sum::run({.arrays = {a}}, settings).environment["threads"], 3);
}

TEST(Refusals, CoverWhatNoCommandLineCanSay) {
  const Input x = pasted("[1, 2]");
  for (const Settings& settings :
       {Settings{.max_ulp = quiet_nan()}, Settings{.max_abs = -1}, Settings{.format = e8m0}}) {
    EXPECT_THROW(compare::run({pasted("[1, 3]")}, {x}, {}, settings), InputError);
    EXPECT_THROW(judge::run({"softmax", {x}, {x}}, settings), InputError);
    EXPECT_THROW(sum::run({.arrays = {x}}, settings), InputError);
  }
  EXPECT_THROW(compare::run({x}, {x}, {.tolerance = Tolerance{quiet_nan(), 0}}, {}), InputError);
  for (const Json& choices : {Json{{"axis", Json::array()}}, Json{{"axis", 0}}, Json{{"axis", nullptr}},
                              Json{{"eps", -5}}, Json{{"eps", "x"}}})
    EXPECT_THAT(refusal([&] { judge::run({"rmsnorm", {x}, {x}, choices}, {}); }), HasSubstr("cannot be"))
        << choices;
  const float between = 1.0001F;
  EXPECT_THAT(refusal([&] { compare::run({{{&between, tf32, {1}}}}, {pasted("1")}, {}, {}); }),
              HasSubstr("low 13 bits"));
}

TEST(Refusals, NameAParameterAsEachCallerSpellsIt) {
  try {
    sum::run({.arrays = {pasted("1")}, .operation = "scan", .shuffle = 2}, {});
    FAIL();
  } catch (const InputError& error) {
    EXPECT_THAT(error.worded().as_flags, HasSubstr("--shuffle cannot go with --op scan"));
    EXPECT_THAT(error.worded().as_keywords, HasSubstr("shuffle= cannot go with op=\"scan\""));
  }
  const InputError error("`max_ulp=4` and {}", "a user's `text`");
  EXPECT_EQ(error.worded().as_flags, "--max-ulp 4 and a user's `text`");
  EXPECT_EQ(error.worded().as_keywords, "max_ulp=4 and a user's `text`");
}

TEST(Refusals, OfAFormulaNameItsParameterSoToo) {
  for (const auto& [options, message] : std::vector<std::pair<math::Options, const char*>>{
           {{.expressions = {"1/2*x"}}, "make one a float, or give ref="},
           {{.expressions = {"unknown(x)"}},
            "expr=, column 1: the meaning of 'unknown' is not known; state the truth with ref="},
           {{.expressions = {"x"}, .reference = "x`y`"},
            "ref=, column 2: an operator should come before '`'\n  x`y`"},
           {{.expressions = {" "}}, "expr= is empty"},
           {{.expressions = {std::string(5000, 'x')}}, "for source="}}) {
    try {
      math::run(options, {});
      ADD_FAILURE() << message;
    } catch (const InputError& error) {
      EXPECT_THAT(error.worded().as_keywords, HasSubstr(message));
    }
  }
}

TEST(Refusals, AdviseSkippingLinesOnlyOfATextFile) {
  Input tall = input_of(spread_values(6, 1, 0, 2, f32), {3, 2}, f32);
  EXPECT_EQ(refusal([&] { lu::run({.matrix = tall}, {}); }), "A: the matrix is not square: it is 3 by 2");
  tall.reading.text_file = true;
  EXPECT_THAT(refusal([&] { lu::run({.matrix = tall}, {}); }), HasSubstr("give --skip-lines 1"));
}

}  // namespace
}  // namespace ulplab
