// --device emulate:h100. ulplab-bits holds it to a GPU's hashes; these are about what it says, and what it
// refuses.
#include "kernels/device/compiler.hpp"
#include "lab/record_file.hpp"
#include "tests/support/support.hpp"

namespace ulplab::cli {
namespace {

Json kept(const std::string& name) {
  return read_record(fmt::format("{}/results/{}.json", source_folder(), name)).record;
}

Finished emulated(const std::string& arguments) {
  return shell("ulplab " + arguments + " --device emulate:h100");
}

class Emulated : public testing::Test {
 protected:
  void SetUp() override {
    const std::string version = kept("math-sine")["environment"]["cuda"];
    if (gpu::compiler_missing() || gpu::compiler_version() != version)
      GTEST_SKIP() << "it needs NVRTC " << version << ", which scripts/nvrtc fetches";
  }
};

TEST_F(Emulated, IsCalledThatAndHasNoThroughput) {
  const Json record = emulated("math __sinf --samples 500 --json -").record();
  EXPECT_THAT(record["environment"].value("device", ""), HasSubstr("emulated"));
  EXPECT_TRUE(record["environment"]["cuda"].is_null());
  const Json& row = record["rows"][0];
  EXPECT_EQ(row["details"]["implementation"], "CUDA " + gpu::compiler_version() + ", emulated");
  EXPECT_TRUE(row["details"]["calls_per_second"].is_null());
  EXPECT_EQ(row["bounds"].size(), 1);
  EXPECT_THAT(emulated("math __sinf --samples 500").out, HasSubstr(" --device emulate:h100 --at"));
  EXPECT_THAT(shell("ulplab math __sinf --device cpu").out, HasSubstr("emulate:h100"));
  for (const char* other :
       {"sum '[1]'", "compare '[1]' '[1]'", "lu --gen random --n 4", "math sinf --library libm.so.6"})
    EXPECT_EQ(emulated(other).status, 2) << other;
}

TEST_F(Emulated, HoldsTheCatalogueToItsDocumentedBounds) {
  const Json record = emulated("math --all --samples 2^11 --no-binades --json -").record();
  EXPECT_EQ(record["rows"].size(), kept("math-catalogue")["rows"].size());
  for (const Json& row : record["rows"]) {
    EXPECT_NE(row["verdict"], "skipped") << row_name(row);
    for (const Json& bound : row["bounds"])
      EXPECT_TRUE(bound["verdict"] == "pass" || bound.value("known", false)) << row_name(row);
  }
  EXPECT_EQ(emulated("math __expf --samples 2^11 --max-ulp 2").status, 1);
}

TEST_F(Emulated, GivesTheH100sRowsForTheScalarChecks) {
  const Json there = kept("ieee");
  const Json here =
      emulated("ieee precision accuracy approximations conversions integers behaviour --json -").record();
  for (const Json& row : here["rows"]) {
    const auto same = std::ranges::find(there["rows"], row_name(row), row_name);
    ASSERT_NE(same, there["rows"].end()) << row_name(row);
    EXPECT_EQ(row["verdict"], (*same)["verdict"]) << row_name(row);
    if ((*same)["exhaustive"] && !row["exhaustive"]) continue;
    for (const char* key : {"count", "misrounded", "special_mismatches", "flushed", "max_ulp", "worst"})
      EXPECT_EQ(row[key], (*same)[key]) << row_name(row) << " " << key;
  }
}

TEST_F(Emulated, ShowsWhatFlagsDoAndTheStepsAtOneInput) {
  const Json rows = emulated("math --expr 'x*x - y' --at 0.1,0.01 --compare-flags --json -").record()["rows"];
  ASSERT_EQ(rows.size(), 6);
  EXPECT_EQ(number(rows[0]["worst"]["got"]), std::fma(0.1F, 0.1F, -0.01F));
  EXPECT_EQ(rows[5]["params"]["flags"], "-fmad=false");
  EXPECT_EQ(number(rows[5]["worst"]["got"]), (0.1F * 0.1F) - 0.01F);
  EXPECT_EQ(number(rows[0]["details"]["steps"][0]["value"]), 0.1F * 0.1F);
}

TEST_F(Emulated, SkipsARowThatItHasNoBitsForAndSaysWhy) {
  for (const auto& [arguments, reason] :
       {std::pair("--expr '__shfl_sync(~0u, x, 1)'", "shfl.sync.idx.b32 is not modelled"),
        {"--expr 'x + threadIdx.y'", "%tid.y is not modelled"},
        {"--expr '*(volatile float*)8 + x'", "outside its own variables"},
        {"--expr '[&] { static const float t[]{1, 2, 5, 7}; return t[int(y) & 7]; }()'",
         "outside its own variables"},
        {"--expr '[&] { float r = 1; for (int k = 0; k < 500; ++k) r *= 1 + x / 500; return r - 1; }()'",
         "may unroll a loop"},
        {"--expr '[&] { float r = 1; for (int k = 1; k < 200; ++k) r *= 1 - x * x / (k * k); return r - 1; "
         "}()' "
         "--flags=--use_fast_math",
         "may unroll a loop"},
        {"--expr '[&] { float s = x; for (float t = 0; t < 200; ++t) s = fabsf(s - y * y); return s; }()'",
         "may unroll a loop"},
        {"--expr '(x * x >= 0 ? x * x : expm1f(x * x)) - y'", "may know how a comparison comes out"},
        {"--expr '(__saturatef(x) > 2 ? x : x * y) - 1'", "may know how a comparison comes out"},
        {"--expr '(fabsf(x) + 1e-6f > 0 ? x * y : 0) + y'", "may know how a comparison comes out"},
        {"--expr '(1 - __sinf(x) * __sinf(x) < 0 ? 0 : x * y) + y'", "may know how a comparison comes out"},
        {"--expr '[&] { float s = x; do s = fabsf(s - x * y); while (s < 0); return s; }()'",
         "may unroll a loop"},
        {"--expr 'x + 1' --flags -G", "under -G is not modelled"},
        {"--expr 'copysign(1.0, x + log(y))' --format f64 --at nan,-1", "the sign of a NaN"},
        {"--expr '[&] { float s = 1.3f; _Pragma(\"unroll 1\") for (int k = 0; k < 9; ++k) s *= 1.1f; return "
         "x * __sinf(s); }()'",
         "whether it computes sin of a constant itself"}}) {
    const Finished finished =
        emulated(fmt::format("math {} --ref x+y {} --json -", arguments,
                             std::string_view(arguments).ends_with(",-1") ? "" : "--samples 500"));
    EXPECT_EQ(finished.status, 4) << arguments << finished.err;
    EXPECT_THAT(finished.record()["rows"][0].value("reason", ""), HasSubstr(reason));
  }
}

TEST_F(Emulated, RefusesAFlagThatTheHostStillTakesForCudas) {
  const std::string command = "math --expr 'x + 1' --samples 500 --flags=-ftz=1";
  EXPECT_THAT(shell("ulplab " + command + " --device cpu").out, HasSubstr("is CUDA's option"));
  EXPECT_NE(emulated(command).status, 0);
}

TEST_F(Emulated, MindsAnInstructionOnlyIfItRuns) {
  const std::string trapping = "math --expr '[&] { if (x > 9) __trap(); return x; }()' --ref x --at ";
  EXPECT_EQ(emulated(trapping + "1").status, 0);
  EXPECT_THAT(emulated(trapping + "10").out, HasSubstr("trap is not modelled"));
}

// The host's libm gives a record that agrees with MPFR in every figure.
TEST_F(Emulated, LetsVerifyFindAResultThatNoH100Gives) {
  const Scratch scratch;
  const auto verified = [&](const Json& record) {
    return shell("ulplab verify " + scratch.write("r.json", record.dump()));
  };
  const Json real = kept("math-sine");
  EXPECT_THAT(verified(real).out, HasSubstr("compared with an emulated H100's"));
  const std::string at = real["rows"][0]["worst"]["input"][0];
  Json forged = shell("ulplab math sinf --max-ulp 2 --device cpu --json - --at " + at).record();
  forged["environment"] = real["environment"];
  forged["rows"][0]["details"]["implementation"] = real["rows"][0]["details"]["implementation"];
  EXPECT_THAT(verified(forged).out, HasSubstr("an H100 gives"));
  // Another toolkit, and flags that are not known to the letter, leave it unchecked.
  for (const auto& [path, value] :
       {std::pair("/environment/nvrtc", "12.1"), {"/rows/0/params/flags", "-Dsinf=cosf"}}) {
    Json other = forged;
    other[Json::json_pointer(path)] = value;
    EXPECT_THAT(verified(other).out, HasSubstr("not checked in 1 row: that the device gave this result"));
  }
}

TEST_F(Emulated, FailsAgainstAHashThatIsWrong) {
  const Scratch scratch;
  Json record = Json::parse(file_bytes(fmt::format("{}/results/bench-bits-catalogue.json", source_folder())));
  const auto status = [&] {
    return shell("ulplab-bits --only 'hexp in f16' --check " + scratch.write("r.json", record.dump())).status;
  };
  EXPECT_EQ(status(), 0);
  record["hashes"]["hexp in f16"].get_ref<std::string&>()[999] ^= 1;
  EXPECT_EQ(status(), 1);
}

}  // namespace
}  // namespace ulplab::cli
