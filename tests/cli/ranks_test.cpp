// math under mpirun, and its checkpoint.
#include "tests/support/support.hpp"

namespace ulplab::cli {
namespace {

class Mpi : public testing::Test {
 protected:
  void SetUp() override {
    if (shell("mpirun --version | grep 'Open MPI'").status != 0) GTEST_SKIP() << "it needs Open MPI's mpirun";
  }

  static Finished launched(const std::string& arguments) {
    return shell(
        "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 timeout 120 mpirun --oversubscribe "
        "--quiet " +
        arguments);
  }
};

Json figures_in(const Json& record) {
  Json flat = record["rows"].flatten();
  for (const auto& [key, value] : flat.items()) {
    if (key.ends_with("seconds") || key.ends_with("per_second")) value = nullptr;
  }
  return flat;
}

TEST_F(Mpi, AnyNumberOfRanksGivesOneRecordWithTheSameFigures) {
  for (const std::string work :
       {"sinf tgammaf --range 1:1.05 --exhaustive", "tanh pow --samples 2^13 --search 2^16 --no-binades",
        "--expr '(1 - cos(x)) / (x * x)' --format f64 --samples 3000 --no-binades", "expf --at 3"}) {
    const std::string command = "ulplab math " + work + " --device cpu --json -";
    const Json alone = figures_in(shell(command).record());
    for (const int count : {2, 3}) {
      const Json record = launched(fmt::format("-n {} {}", count, command)).record();
      EXPECT_EQ(record["environment"]["ranks"], count);
      EXPECT_EQ(Json::diff(figures_in(record), alone), Json::array()) << work;
    }
  }
}

TEST_F(Mpi, TheStatusAndTheMessageComeOnce) {
  EXPECT_EQ(launched("-n 2 ulplab math tanh --device cpu --samples 999 --search 0.1 --max-ulp 0.1").status,
            1);
  const Finished refused = launched("-n 3 ulplab math tanhh --device cpu");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("unknown function"));
  EXPECT_EQ(refused.err.find("unknown function"), refused.err.rfind("unknown function"));
}

TEST_F(Mpi, ARankThatDiesOrFailsLeavesNoRecord) {
  const Scratch scratch;
  const std::string source = scratch.write("f.cu", R"(#include <csignal>
#include <cstdlib>
float f(float x) {
  if (x > 100 && std::atoi(std::getenv("OMPI_COMM_WORLD_RANK")) == 1) std::raise(SIGKILL);
  return x;
})");
  const std::string record = " --device cpu --json " + scratch.path("record.json");
  EXPECT_NE(launched("-n 2 ulplab math --source " + source + " --function f --ref x" + record).status, 0);
  // The second has no such file in its folder.
  const std::string command = " ulplab math --source f.cu --function f --ref x --range 0:1" + record;
  const Finished failed =
      launched("-n 1 --wdir " + scratch.path("") + command + " : -n 1 --wdir /" + command);
  EXPECT_EQ(failed.status, 2);
  EXPECT_THAT(failed.err, HasSubstr("rank 1 of 2 failed"));
  EXPECT_FALSE(std::filesystem::exists(scratch.path("record.json")));
}

TEST_F(Mpi, RanksWithOtherCodeAreRefused) {
  const Scratch scratch;
  const auto run_with = [&](const char* second) {
    scratch.write("a/f.cu", "float f(float x) { return x; }");
    scratch.write("b/f.cu", second);
    const std::string command = " ulplab math --source f.cu --function f --ref x --samples 999 --device cpu";
    return launched(fmt::format("-n 1 --wdir {0}{2} : -n 1 --wdir {1}{2}", scratch.path("a"),
                                scratch.path("b"), command));
  };
  EXPECT_EQ(run_with("float f(float x) { return x; }").status, 0);
  EXPECT_THAT(run_with("float f(float x) { return x * 1.001f; }").err,
              HasSubstr("is not that of the first rank"));
}

TEST_F(Mpi, RanksWithWorkOfTheirOwnKeepToThemselves) {
  const Finished different =
      launched("-n 1 ulplab math expf --at 1 --device cpu : -n 1 ulplab math logf --at 2 --device cpu");
  EXPECT_EQ(different.status, 0);
  EXPECT_THAT(different.out, testing::AllOf(HasSubstr("expf in f32"), HasSubstr("logf in f32")));
  const Finished scripted =
      launched("-n 2 sh -c 'for x in 1 2; do ulplab math expf --at $x --device cpu; done'");
  EXPECT_EQ(scripted.status, 0);
  EXPECT_THAT(scripted.out, testing::Not(HasSubstr("ranks")));
  EXPECT_THAT(launched("-n 2 sh -c 'ulplab math expf --at 1 --device cpu --mpi on; true'").out,
              HasSubstr("on 2 ranks"));
  EXPECT_EQ(launched("-n 2 -x ULPLAB_MPI=none ulplab math expf --at 1 --device cpu").status, 0);
  EXPECT_EQ(launched("-n 2 -x ULPLAB_MPI=none ulplab math expf --at 1 --device cpu --mpi on").status, 3);
}

TEST(Checkpoint, IsTakenUpOnlyByItsOwnRun) {
  const Scratch scratch;
  const auto search = [&](const std::string& more, const std::string& file) {
    return shell(
        fmt::format("ulplab math tanh --samples 999 --no-binades --device cpu --json - {} --checkpoint {}",
                    more, scratch.path(file)));
  };
  const Json first = search("--search 2^16", "state").record()["rows"][0]["details"]["search"];
  EXPECT_EQ(search("--search 2^16", "state").record()["rows"][0]["details"]["search"], first)
      << "with its very seconds";
  EXPECT_THAT(search("--search 2^16 --seed 2", "state").err, HasSubstr("another run, whose seed was 1"));
  EXPECT_THAT(search("--search 2^17", "state").err, HasSubstr("another run, whose search was"));
  EXPECT_THAT(search("", "state").err, HasSubstr("is for a --search"));
  scratch.write("notes", "mine");
  EXPECT_THAT(search("--search 2^16", "notes").err, HasSubstr("is not a checkpoint"));
  EXPECT_EQ(scratch.read("notes"), "mine");
}

TEST(Checkpoint, OfCodeThatHasChangedIsNoPass) {
  const Scratch scratch;
  const std::string command = fmt::format(
      "ulplab math --source {} --function f --ref 'exp(x)' --format f64 --range 0:10 --samples 999 "
      "--search 2^18 --max-ulp 1 --device cpu --checkpoint {}",
      scratch.write("f.cu", "#include \"f.h\""), scratch.path("state"));
  scratch.write("f.h", "double f(double x) { return exp(x); }");
  EXPECT_EQ(shell(command).status, 0);
  scratch.write(
      "f.h", "double f(double x) { double d = (x - 3.3) * 3e5; return exp(x) * (1 + 1e-12 / (1 + d * d)); }");
  EXPECT_EQ(shell(command).status, 1);
}

TEST(SearchRecord, VerifiesWithTheLargestAbsoluteError) {
  const Scratch scratch;
  shell(
      "ulplab math --expr 'isinf(x*x) ? 1.0 : x' --format f64 --device cpu --at 0x1.fffffffffffffp+1023 "
      "--json " +
      scratch.path("r.json"));
  EXPECT_EQ(shell("ulplab verify " + scratch.path("r.json")).status, 0);
}

TEST(SearchRecord, VerifiesAndIsNoRegressionFromOneWithoutASearch) {
  const Scratch scratch;
  const std::string command =
      "ulplab math --expr 'exp(x) > 0x1.fffffffp1023 ? exp(x) * 2 : exp(x)' --ref 'exp(x)' --format f64 "
      "--samples 2^14 --no-binades --device cpu --search 2^20 --max-ulp 2 --json ";
  EXPECT_THAT(shell(command + scratch.path("found.json")).out,
              HasSubstr("it found a special mismatch; at 709.78"));
  EXPECT_EQ(shell("ulplab verify " + scratch.path("found.json")).status, 0);
  const std::string plain = "ulplab math tanh --no-binades --device cpu --json ";
  shell(plain + scratch.path("old.json") + " --search 0; " + plain + scratch.path("new.json"));
  const Finished compared =
      shell(fmt::format("ulplab diff {} {}", scratch.path("old.json"), scratch.path("new.json")));
  EXPECT_THAT(compared.out, HasSubstr("max_ulp"));
  EXPECT_EQ(compared.status, 0);
}

}  // namespace
}  // namespace ulplab::cli
