#include "report/record_text.hpp"
#include "tests/support/support.hpp"

namespace ulplab::cli {

TEST(Cli, TheRecordHasTheContractsFields) {
  const Finished done = shell("ulplab math sinf --device cpu --at -1.5 --json -");
  const Json record = done.record();
  EXPECT_EQ(done.status, 0);
  EXPECT_EQ(record["schema"], 1);
  EXPECT_EQ(record["command"][0], "math");
  for (const char* field : {"device", "cuda", "mpfr", "commit", "seed"})
    EXPECT_TRUE(record["environment"].contains(field)) << field;
  const Json& row = record["rows"][0];
  for (const char* field :
       {"subject", "format", "params", "count", "exhaustive", "max_ulp", "max_ulp_upper", "max_steps",
        "max_abs", "misrounded", "special_mismatches", "flushed", "wrong_zero_signs", "undecided", "bounds",
        "worst", "verdict", "seconds", "details"}) {
    EXPECT_TRUE(row.contains(field)) << field;
  }
  EXPECT_EQ(row["worst"]["input"][0], "-0x1.8p+0");
  EXPECT_EQ(row["worst"]["exact"], "-9.974949866040544309417233711414873227067e-01");
}

TEST(Cli, EachExperimentIsAlsoItsOwnBinary) {
  EXPECT_EQ(shell("ulplab-math expf --device cpu --at 1").out,
            shell("ulplab math expf --device cpu --at 1").out);
}

TEST(Cli, ABrokenBoundExitsWithOneAndStillWritesTheRecord) {
  const Scratch scratch;
  const Finished done =
      shell("ulplab math sinf --device cpu --range 1:1.01 --max-ulp 0.25 --json " + scratch.path("r.json"));
  EXPECT_EQ(done.status, 1);
  EXPECT_EQ(Json::parse(scratch.read("r.json"))["rows"][0]["verdict"], "fail");
  EXPECT_THAT(done.out, HasSubstr("every break found has x in [1, 1.01]"));
}

TEST(Cli, TheReplayCommandGivesTheSameWitness) {
  const std::string out = shell("ulplab math 'x*y' --format f64 --device cpu --samples 1000").out;
  const size_t start = out.find("ulplab math 'x*y'");
  const Json again = shell(out.substr(start, out.find('\n', start) - start) + " --json -").record();
  EXPECT_EQ(again["rows"][0]["worst"],
            shell("ulplab math 'x*y' --format f64 --device cpu --samples 1000 --json -")
                .record()["rows"][0]["worst"]);
}

TEST(Cli, BadUsageGetsOneMessageBeforeAnyWork) {
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"math sniF", "did you mean sinf"},
           {"maths", "the choices are math"},
           {"math", "name the functions"},
           {"math sinf --format f64", "in f64 there is sin"},
           {"math sinf --exhaustive --range 1:0", "is empty"},
           {"math sinf --exhaustive --json /no/such/folder/r.json",
            "cannot write '/no/such/folder/r.json': No such file"},
           {"math sinf --exhaustive --json .", "names a folder"},
           {"math sinf --json - --csv -", "only one of"},
           {"math sinf powf --at 1", "2 arguments"},
           {"math sin --exhaustive", "at most 2^36"},
           {"math sinf --samples 0", "--samples must be"},
           {"math sinf --max-ulp -1", "not negative"},
           {"math sinf --device tpu", "auto, cpu, gpu"},
           {"math sinf --bogus", "--bogus"}}) {
    const Finished done = shell("ulplab " + arguments);
    EXPECT_EQ(done.status, 2) << arguments;
    EXPECT_THAT(done.err, HasSubstr(message));
    EXPECT_EQ(std::ranges::count(done.err, '\n'), 1) << arguments;
    EXPECT_EQ(done.out, "");
  }
}

TEST(Cli, AMissingGpuIsTheMachinesFault) {
  EXPECT_EQ(shell("CUDA_VISIBLE_DEVICES= ulplab math sinf --device gpu").status, 3);
}

TEST(Cli, AnInterruptedOrFailedWriteLeavesTheOldRecord) {
  const Scratch scratch;
  const std::string path = scratch.write("r.json", "old");
  shell("timeout -s INT 0.3 ulplab math tgammaf --device cpu --exhaustive --json " + path);
  EXPECT_EQ(
      shell("trap '' XFSZ; ulimit -f 1; ulplab math sinf --device cpu --samples 1000 --json " + path).status,
      3);
  EXPECT_EQ(scratch.read("r.json"), "old");
  EXPECT_EQ(shell("ls -A " + scratch.path("")).out, "r.json\n");
}

TEST(RecordText, UsersTextStaysTextAndValid) {
  const Record record{
      .experiment = "sum",
      .environment = {{"device", "CPU"}},
      .rows = {{.subject = "=1+1,\"x\"", .params = {{"input", "caf\xe9"}}, .max_ulp = infinity()}}};
  EXPECT_EQ(Json::parse(report::json_text(as_json(record)))["rows"][0]["max_ulp"], "inf");
  EXPECT_THAT(report::csv_text(as_json(record)), HasSubstr("\"'=1+1,\"\"x\"\"\""));
}

TEST(IeeeCommand, BadUsageListsTheChoices) {
  for (const auto& [arguments, message] :
       std::vector<std::pair<std::string, std::string>>{{"show 1.2.3", "a hex float"},
                                                        {"show 1 --format fp8", "e4m3fnuz"},
                                                        {"show --bits 0x1ffff --format f16", "16 bits"},
                                                        {"show --bits 1.5", "not a bit pattern"},
                                                        {"acuracy", "accuracy, approximations"}}) {
    const Finished done = shell("ulplab-ieee " + arguments);
    EXPECT_EQ(done.status, 2);
    EXPECT_THAT(done.err, HasSubstr(message));
  }
  EXPECT_EQ(shell("ulplab ieee show -inf --format f16 --json -").record()["rows"][0]["details"]["bits"],
            "0xfc00");
}

}  // namespace ulplab::cli
