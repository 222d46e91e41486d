// --expr, --source and --library, through the command. Each test runs on the CPU, and on a GPU if there is
// one.
#include "lab/record_file.hpp"
#include "tests/support/support.hpp"

namespace ulplab::cli {

// NOLINTNEXTLINE(misc-use-internal-linkage): its tests are outside that namespace, and g++ would warn.
class OwnCode : public GpuTestWith<const char*> {
 protected:
  void SetUp() override {
    if (gpu()) GpuTest::SetUp();
  }
  [[nodiscard]] static bool gpu() { return GetParam() == std::string_view("gpu"); }
  [[nodiscard]] static Finished math(const std::string& arguments) {
    return shell(fmt::format("ulplab math {} --device {}", arguments, GetParam()));
  }
  [[nodiscard]] static Json rows(const std::string& arguments) {
    return math(arguments + " --json -").record()["rows"];
  }
};

INSTANTIATE_TEST_SUITE_P(Cpu, OwnCode, testing::Values("cpu"));
INSTANTIATE_TEST_SUITE_P(Gpu, OwnCode, testing::Values("gpu"));

namespace {

std::string gelu() { return "--expr '0.5f*x*(1+erff(x*0.70710678f))'"; }

double value_at(const Json& json, const char* path) {
  return figure_value(json.at(Json::json_pointer(path)));
}

}  // namespace

TEST_P(OwnCode, TheTruthOfGeluSurvivesItsCancellation) {
  const Json near = rows(gelu() + " --at -5.5")[0];
  EXPECT_NEAR(value_at(near, "/worst/got"), -1.639e-7, 1e-10);
  EXPECT_NEAR(value_at(near, "/worst/exact"), -1.04443e-7, 1e-12);
  EXPECT_NEAR(value_at(near, "/max_abs"), 6e-8, 1e-9);
  const Json far = rows(gelu() + " --at -6")[0];
  EXPECT_EQ(value_at(far, "/worst/got"), 0);
  EXPECT_NEAR(value_at(far, "/worst/exact"), -5.9195e-9, 1e-13);
  EXPECT_GT(far["max_ulp"], 1e7);
  EXPECT_NEAR(value_at(rows(gelu() + " --at -11.929917")[0], "/worst/exact"), -4.93038e-32, 1e-37);
  EXPECT_EQ(far["details"]["steps"][3]["text"], "1+erff(x*0.70710678f)");
  EXPECT_EQ(far["details"]["steps"][3]["culprit"], true);
  EXPECT_EQ(far["details"]["better"]["text"], "0.5f*x*(erfcf(-(x*0.70710678f)))");
}

TEST_P(OwnCode, SoftplusLosesItsSmallValuesAndOverflows) {
  const Finished small = math("--expr 'logf(1+expf(x))' --at -17");
  EXPECT_THAT(small.out, testing::AllOf(HasSubstr("4.1399376"), HasSubstr("log1pf(expf(x)) does better")));
  const Json huge = rows("--expr 'logf(1+expf(x))' --expr 'logf(2+expf(x))' --at 1e30 --max-ulp 1e9");
  EXPECT_EQ(huge[0]["special_mismatches"], 1);
  EXPECT_EQ(huge[0]["details"]["steps"][0]["event"], "overflow");
  EXPECT_EQ(huge[1]["undecided"], 1);
  EXPECT_EQ(huge[1]["verdict"], "undecided");
}

// e^x passes the largest float between 0x1.62e42ep+6 and the next.
TEST_P(OwnCode, RangesBeginAtTheFirstInputThatShowsThem) {
  const Json row = rows(
      "--expr 'expf(x)/(1+expf(x))' --range 80:1000 --exhaustive --max-ulp 9 --confirm-limit 1000 --format "
      "bf16")[0];
  EXPECT_EQ(row["bounds"][0]["breaks_in"], Json::parse(R"([["0x1.64p+6", "0x1.f4p+9"]])"));
  const Json single = rows("--expr 'logf(1+expf(x))' --range 85:90 --max-ulp 9")[0];
  EXPECT_EQ(single["details"]["ranges"]["special_mismatch"][0]["range"], Json({"0x1.62e43p+6", "0x1.68p+6"}));
  EXPECT_EQ(single["details"]["ranges"]["special_mismatch"][0]["count"], single["special_mismatches"]);
  EXPECT_EQ(single["bounds"][0]["breaks_in"][0][0], "0x1.62e43p+6");
}

TEST_P(OwnCode, WhatStaysOpenIsUndecidedWithItsRangeAndAdvice) {
  const std::string command = "--expr x --ref 'log(2+exp(x))' --range 1e20:1e30 --samples 3000";
  EXPECT_EQ(math(command).status, 0);
  const Finished bounded = math(command + " --max-ulp 1e30");
  EXPECT_EQ(bounded.status, 4);
  EXPECT_THAT(bounded.out, testing::AllOf(HasSubstr("better-conditioned --ref"),
                                          HasSubstr("x in [1e+20, 1e+30]: 3,000 inputs")));
}

TEST_P(OwnCode, AnExpressionGivesTheCataloguesFigures) {
  const Json both = rows("expf --expr 'expf(x)' --expr x-x --range 1:1.1");
  for (const char* key : {"count", "max_ulp", "max_abs", "misrounded", "worst"})
    EXPECT_EQ(both[0][key], both[1][key]) << key;
  EXPECT_EQ(both[2]["max_ulp_upper"], 0);
}

// It is 1 + x, which a float gets exactly, and which is a tie at every odd x.
TEST_P(OwnCode, ANarrowResultIsRoundedOnceUnlessItIsNative) {
  for (const std::string format : {"f16", "bf16"}) {
    const std::string command = "--expr '(x+x*x)/x' --range 1:2 --format " + format;
    const Json wide = rows(command)[0];
    EXPECT_EQ(wide["max_ulp"], 0.5);
    EXPECT_EQ(wide["misrounded"], 0);
    EXPECT_GT(rows(command + " --native")[0]["misrounded"], 0);
  }
}

TEST_P(OwnCode, ContractionExplainsADifferenceOfSquares) {
  const Json table = rows("--expr 'x*x-y*y' --format f64 --at 0x1.0000002p0,0x1.0000002p0 --compare-flags");
  const Json& fused = gpu() ? table[0] : table[2];
  EXPECT_EQ(magnitude(value_at(fused, "/worst/got")), 0x1p-54);
  EXPECT_EQ(fused["details"]["steps"][2].value("unfused", ""), "0x0p+0");
  EXPECT_EQ((gpu() ? table[5] : table[0])["max_ulp"], 0);
}

TEST_P(OwnCode, FlagsReachTheSubjectAndNotTheTruth) {
  const Json table = rows("--expr x/2 --at 0x1p-126 --compare-flags");
  ASSERT_EQ(table.size(), gpu() ? 6 : 3);
  for (const Json& row : table) {
    EXPECT_EQ(row["worst"]["rounded"], "0x1p-127");
    EXPECT_EQ(row["flushed"], row["details"].contains("flushes") ? 1 : 0) << row["params"];
  }
  if (!gpu()) return;
  EXPECT_EQ(table[2]["flushed"], 1);
  EXPECT_EQ(rows("--expr 'powf(x,y)' --at -1,2 --flags=--use_fast_math")[0]["worst"]["got"], "nan");
  EXPECT_EQ(rows("--expr 'powf(x,2.0f)' --at -1 --flags=--use_fast_math")[0]["worst"]["rounded"], "0x1p+0");
  const Json quotients = rows("--expr x/y --at 4.6875,0.9375 --compare-flags");
  EXPECT_EQ(quotients[0]["max_steps"], 0);
  EXPECT_EQ(quotients[3]["worst"]["got"], "0x1.400002p+2");
}

TEST_P(OwnCode, ASourceIsBuiltAgainWhenAnyPartOfItChanges) {
  const Scratch scratch;
  const std::string file = scratch.write(
      "a b;$(c).cu",
      "#include <cuda_runtime.h>\n#include \"k.h\"\n__device__ float f(float x) { return K * N * x; }\n"
      "__global__ void kernel(float* p) { p[threadIdx.x] = f(1); }\nint main() { return 0; }\n");
  const auto got = [&](const char* macro) {
    return rows(fmt::format("--source '{}' -I{} -I {} -D{} --function f --ref x --at 1", file,
                            scratch.path("early"), scratch.path("late"), macro))[0]["worst"]["got"];
  };
  scratch.write("late/k.h", "#define K 2\n");
  EXPECT_EQ(got("N=1"), "0x1p+1");
  EXPECT_EQ(got("N=4"), "0x1p+3");
  scratch.write("early/k.h", "#define K 4\n");
  EXPECT_EQ(got("N=4"), "0x1p+4");
}

TEST_P(OwnCode, TheCacheIsUsedAndADamagedEntryIsNot) {
  const Scratch cache;
  const std::string command = fmt::format(
      "ULPLAB_CACHE={} ulplab math --expr 'x*3' --at 1 --device {} --json -", cache.path(""), GetParam());
  EXPECT_EQ(shell(command).status, 0);
  const std::filesystem::path entry = *std::filesystem::directory_iterator(cache.path(""));
  const auto written = std::filesystem::last_write_time(entry);
  EXPECT_EQ(shell(command).status, 0);
  EXPECT_EQ(std::filesystem::last_write_time(entry), written);
  std::filesystem::resize_file(entry, 500);
  EXPECT_EQ(shell(command).record()["rows"][0]["worst"]["got"], "0x1.8p+1");
}

TEST_P(OwnCode, ACompilersComplaintIsBadInputAndAFaultIsTheMachines) {
  const Finished wrong = math("--expr 'x * nothing(x)' --ref x");
  EXPECT_EQ(wrong.status, 2);
  EXPECT_THAT(wrong.err, testing::AllOf(HasSubstr("--expr"), HasSubstr("nothing"),
                                        HasSubstr("x * nothing(x)"), HasSubstr("^")));
  EXPECT_EQ(math("--expr '*(volatile float*)8 + x' --ref x --at 1").status, 3);
}

TEST_P(OwnCode, ItsRecordVerifiesAndItsWorstInputReplays) {
  const Scratch scratch;
  const std::string command =
      gelu() + " --ref 'x/2*erfc(-x/sqrt(2))' --format bf16 --json " + scratch.path("r.json");
  const std::string printed = math(command).out;
  const size_t begin = printed.find("ulplab math --");
  const Json row = read_record(scratch.path("r.json")).record["rows"][0];
  EXPECT_EQ(row["undecided"], 0);
  EXPECT_EQ(shell(printed.substr(begin, printed.find('\n', begin) - begin) + " --json -")
                .record()["rows"][0]["worst"],
            row["worst"]);
  EXPECT_EQ(shell("ulplab verify " + scratch.path("r.json")).status, 0);
  EXPECT_EQ(
      shell(fmt::format("sed 's/sqrt(2)/sqrt(3)/' {} | ulplab verify -", scratch.path("r.json"))).status, 1);
}

TEST(HostCode, WhatOnlyAGpuHasIsSkipped) {
  for (const char* arguments :
       {"--expr '__expf(x)'", "--expr 'hexp(x)' --format f16 --native", "--expr x --flags=-ftz=true"}) {
    const Finished finished = shell(fmt::format("ulplab math {} --at 1 --device cpu", arguments));
    EXPECT_EQ(finished.status, 4) << arguments << finished.err;
    EXPECT_THAT(finished.out, HasSubstr("GPU"));
  }
  EXPECT_THAT(shell("ulplab math --expr x --at 1 --device cpu").out,
              HasSubstr("The host compiler built your code"));
}

TEST(HostCode, AnIdentityOnAPowerOfTwoIsJudged) {
  EXPECT_EQ(shell("ulplab math --device cpu --expr 'sqrtf(x)*sqrtf(x)' --at 2 --max-abs 1e-9").status, 1);
  EXPECT_EQ(shell("ulplab math --device cpu --expr 'logf(2+expf(x))' --at 8192 --max-ulp 1").status, 1);
}

TEST(HostCode, CannotEndTheRunWellOrWriteInTheRecord) {
  const Scratch scratch;
  const std::string command =
      "ulplab math --device cpu --ref x --json - --function f --source " +
      scratch.write(
          "k.cu",
          "#include <stdio.h>\n__device__ float f(float x) { puts(\"hi\"); if (x > 1) exit(0); return x; }\n"
          "__global__ void k(float4* p) { __shared__ float s; __syncthreads(); atomicAdd(&s, "
          "__shfl_down_sync(1, p->x, warpSize)); }\n");
  EXPECT_EQ(shell(command + " --at 1").record()["rows"][0]["max_ulp"], 0);
  EXPECT_EQ(shell(command + " --at 2").status, 3);
  EXPECT_THAT(shell("ulplab math --library libm.so.6 --function exp --ref 'exp(x)'").err,
              HasSubstr("exp takes 1 argument in f64"));
}

TEST(HostCode, ALibrarysOwnFunctionsAreMeasuredAndItsModeStaysWithIt) {
  const Scratch scratch;
  const std::string source =
      scratch.write("m.cpp",
                    "#include <xmmintrin.h>\nextern \"C\" float sinf(float x) { return x * 0.5f; }\n"
                    "static int mode = (_mm_setcsr(_mm_getcsr() | 0x8040), 0);\n");
  ASSERT_EQ(
      shell(fmt::format("c++ -shared -fPIC {} -o {} -Wl,--no-as-needed -lm", source, scratch.path("m.so")))
          .status,
      0);
  const Finished finished =
      shell("ulplab math sinf cosf --at 0x1p-140 --json - --library " + scratch.path("m.so"));
  EXPECT_EQ(finished.status, 4);
  const Json rows = finished.record()["rows"];
  EXPECT_EQ(rows[0]["worst"]["got"], "0x0p+0");
  EXPECT_EQ(rows[0]["worst"]["rounded"], "0x1p-140");
  EXPECT_EQ(rows[1]["verdict"], "skipped");
  EXPECT_EQ(shell("ulplab math sinf --library " + source).status, 2);
}

}  // namespace ulplab::cli
