#include <filesystem>

#include "lab/record_file.hpp"
#include "tests/support/support.hpp"

namespace ulplab::cli {
namespace {

Json recorded(const std::string& arguments) {
  return shell("ulplab " + arguments + " --device cpu --json -").record();
}

Json changed(Json record, const std::string& path, const Json& value) {
  record.at(Json::json_pointer(path)) = value;
  return record;
}

Finished verified(const Json& record) {
  const Scratch scratch;
  return shell("ulplab verify " + scratch.write("r.json", record.dump()));
}

Finished diffed(const Json& before, const Json& after) {
  const Scratch scratch;
  return shell("ulplab diff " + scratch.write("old.json", before.dump()) + " " +
               scratch.write("new.json", after.dump()));
}

}  // namespace

TEST(Verify, AcceptsWhatEveryCommandWrites) {
  for (const char* arguments : {"math sinf powf exp --samples 3000",
                                "math logf --at -1",
                                "math expf --at 200 --max-ulp 0.1",
                                "math expf --range -110:-100 --max-abs 0",
                                "sum '[1e8, 1, -1e8]' --max-ulp 1",
                                "sum '[]'",
                                "sum '[1, nan]'",
                                "sum '[1, -1, 0x1p-1074]' --format f64",
                                "sum '[40000, 40000, -40000]' --format f16",
                                "sum --op dot --cond 1e5 --n 99 --seed 7",
                                "sum --op scan --gen normal --n 99 --format bf16 --accumulate f32",
                                "sum --op variance --gen uniform --n 99 --shuffle 3",
                                "ieee show 465",
                                "ieee show 1e-400",
                                "ieee show inf --saturate",
                                "ieee show --bits 0x7f80 --format bf16",
                                "ieee formats",
                                "ieee behaviour",
                                "lu '[[4, 4], [12, 12]]' --trace",
                                "lu '[[1e-30]]' --rhs 1e30",
                                "lu '[[3, 0], [1, 1]]' --rhs '[0, 1]' --format f64 --pivot none",
                                "lu --gen random,wilkinson --n 5,140 --trials 2 --refine 1 --seed 3",
                                "lu --cond 1e9 --n 9 --max-ulp 3"}) {
    const Finished finished = verified(recorded(arguments));
    EXPECT_EQ(finished.status, 0) << arguments << "\n" << finished.out << finished.err;
  }
}

// Each figure of the row in turn is made wrong.
TEST(Verify, NoticesAnyAlteredFigure) {
  const std::vector<std::string> witnessed{"max_ulp",   "max_abs",       "verdict",
                                           "worst/got", "worst/rounded", "worst/exact",
                                           "worst/ulp", "worst/abs",     "worst/steps"};
  for (auto [arguments, paths] : std::vector<std::pair<std::string, std::vector<std::string>>>{
           {"math sinf --samples 3000 --max-ulp 1",
            {"worst/input/0", "count", "misrounded", "exhaustive", "bounds/0/observed", "bounds/0/verdict",
             "details/worst_abs/exact"}},
           {"ieee behaviour --format f32", {"worst/input/0"}},
           {"sum --gen normal --n 999 --algo tree",
            {"max_steps", "misrounded", "params/n", "params/hash", "bounds/0/limit", "details/condition"}},
           {"lu --gen random --n 20 --pivot rook",
            {"count", "details/growth", "details/lapack_ratio", "details/median_ulp", "details/solution_hash",
             "details/condition"}}}) {
    const Json record = recorded(arguments);
    paths.insert(paths.end(), witnessed.begin(), witnessed.end());
    const auto first =
        std::ranges::find_if(record["rows"], [](const Json& row) { return row["max_ulp"] > 0; }) -
        record["rows"].begin();
    for (const std::string& field : paths) {
      const std::string path = fmt::format("/rows/{}/{}", first, field);
      const Json& value = record.at(Json::json_pointer(path));
      Json wrong = field.ends_with("verdict") ? "fail" : "0x1.234p-3";
      if (value.is_boolean()) wrong = !value;
      if (value.is_number())
        wrong = value.is_number_float() ? Json(value.get<double>() * 0.999999) : Json(value.get<u64>() + 1);
      const Finished finished = verified(changed(record, path, wrong));
      EXPECT_EQ(finished.status, 1) << arguments << " " << field << finished.err;
      EXPECT_THAT(finished.out, HasSubstr("wrong: "));
    }
  }
}

TEST(Verify, HoldsAGpusRowToItsDocumentedBoundsAndItsRegions) {
  const Json record = read_record(std::string(source_folder()) + "/results/math-sine.json").record;
  ASSERT_EQ(record["rows"][1]["subject"], "__sinf");
  EXPECT_EQ(verified(record).status, 0);
  EXPECT_EQ(verified(changed(changed(record, "/rows/1/bounds", Json::array()), "/rows/1/verdict", "no_bound"))
                .status,
            1);
  for (const auto& [path, value] :
       std::vector<std::pair<std::string, Json>>{{"bounds/0/spans/0/0", "-0x1p+9"},
                                                 {"details/regions/0/max_abs", 2e-7},
                                                 {"details/regions/1/max_steps", 1U},
                                                 {"details/histogram/1/to", 0.2},
                                                 {"details/mean_signed_ulp", 1e99}}) {
    EXPECT_EQ(verified(changed(record, "/rows/1/" + path, value)).status, 1) << path;
  }
  EXPECT_EQ(diffed(record, changed(record, "/rows/1/details/regions/0/max_abs", 1e-3)).status, 1);
}

TEST(Verify, ReadsAFileWithTheOptionsThatItWasReadWith) {
  const Scratch scratch;
  const Json record = recorded("sum " + scratch.write("x.txt", "7\n0,1\n0,2\n9\n") +
                               " --skip-lines=1 --skip-footer 1 --decimal-comma");
  EXPECT_THAT(verified(record).out, HasSubstr("14 rows rerun"));
  EXPECT_EQ(verified(changed(recorded("sum --gen normal --n 999 --algo tree"), "/rows/0/bounds/0/limit", 1.0))
                .status,
            1);
}

TEST(Verify, SaysWhatItCouldNotCheck) {
  const Scratch scratch;
  const Json record = recorded("sum " + scratch.write("x.txt", "0.1\n0.2\n"));
  EXPECT_THAT(verified(record).out, HasSubstr("14 rows rerun"));
  scratch.write("x.txt", "0.1\n0.3\n");
  EXPECT_THAT(verified(record).out, HasSubstr("not the one recorded"));
  std::filesystem::remove(scratch.path("x.txt"));
  EXPECT_EQ(verified(record).status, 4);
  EXPECT_EQ(verified(changed(record, "/rows/0/worst/got", "0x1p-1")).status, 1);
  const Json generated = recorded("sum --gen ones --n 5 --algo tree");
  EXPECT_THAT(verified(changed(generated, "/rows/0/params/n", 1ULL << 36)).out,
              HasSubstr("too large for --limit"));
  const Json math = changed(recorded("math sinf --at 1"), "/rows/0/subject", "system(\"exit\")");
  EXPECT_THAT(verified(math).out, HasSubstr("not in the catalogue"));
}

TEST(Records, ThatAreDamagedOrLaterAreRefusedByName) {
  const Json record = recorded("sum '[1, 2]' --algo tree");
  const Scratch scratch;
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {record.dump().substr(0, 200), "damaged"},
           {"", "damaged"},
           {"[1]", "not a record"},
           {std::string(100000, '['), "nests"},
           {changed(record, "/schema", 2).dump(), "schema 2"},
           {changed(record, "/rows/0", 1).dump(), "row 1 has no 'subject'"},
           {changed(record, "/rows/0/max_ulp", "many").dump(), "'max_ulp' of the wrong kind"},
           {changed(record, "/rows/0/verdict", "fine").dump(), "'verdict'"}}) {
    for (const char* command : {"verify {0}", "diff {0} {0}"}) {
      const Finished finished =
          shell("ulplab " + fmt::format(fmt::runtime(command), scratch.write("bad.json", text)));
      EXPECT_EQ(finished.status, 2) << cause;
      EXPECT_THAT(finished.err, testing::AllOf(HasSubstr("bad.json"), HasSubstr(cause)));
    }
  }
  EXPECT_EQ(verified(changed(record, "/rows/0/params/op", 3)).status, 2);
  EXPECT_EQ(
      shell("ulplab verify " + scratch.write("bom.json", "\xef\xbb\xbf" + record.dump(2) + "\r\n")).status,
      0);
}

TEST(Diff, ListsEachKindOfChangeAndFailsOnlyOnARegression) {
  const Json record = recorded("sum --gen normal --n 999 --algo tree,kahan");
  EXPECT_THAT(diffed(record, changed(record, "/rows/0/seconds", 9)).out,
              HasSubstr("2 rows compared; no differences"));
  for (const auto& [path, value] :
       std::vector<std::pair<std::string, Json>>{{"/rows/0/max_ulp", "inf"},
                                                 {"/rows/1/misrounded", 5},
                                                 {"/rows/0/special_mismatches", 1},
                                                 {"/rows/0/verdict", "fail"}}) {
    const Json worse = changed(changed(record, path, value), "/environment/cuda", "99.0");
    const Finished forward = diffed(record, worse);
    EXPECT_EQ(forward.status, 1) << path;
    EXPECT_THAT(forward.out, testing::AllOf(HasSubstr("worse:\n  sum "), HasSubstr("cuda none -> 99.0")));
    EXPECT_EQ(diffed(worse, record).status, 0);
    EXPECT_THAT(diffed(worse, record).out, HasSubstr("1 better"));
  }
  const Finished other = diffed(record, recorded("sum --gen normal --n 999 --algo exact,tree"));
  EXPECT_EQ(other.status, 0);
  EXPECT_THAT(other.out,
              testing::AllOf(HasSubstr("appeared:\n  sum exact"), HasSubstr("vanished:\n  sum kahan")));
  EXPECT_EQ(diffed(record, recorded("sum --gen normal --n 998")).status, 4);
  const Json atomic = changed(record, "/rows/0/subject", "atomic");
  EXPECT_EQ(diffed(atomic, changed(atomic, "/rows/0/max_ulp", 1e9)).status, 0);
  EXPECT_THAT(
      diffed(recorded("math sinf --at 1 --max-ulp 0.01"), recorded("math sinf --at 1 --max-ulp 1")).out,
      HasSubstr("1 changed"));
  const Json solve = recorded("lu '[[1, 2], [3, 4]]'");
  EXPECT_EQ(diffed(solve, changed(solve, "/rows/0/details/status", "zero_pivot")).status, 1);
}

TEST(All, MarksTheBreakdownsThatItShowsAndSurvivesAFailure) {
  const Scratch scratch;
  const std::string command = "ulplab all --device cpu --only sum-repeat,lu-kinds --out " + scratch.path("");
  EXPECT_EQ(shell(command).status, 0);
  const Json record = Json::parse(scratch.read("lu-kinds.json"));
  size_t expected = 0;
  for (const Json& row : record["rows"]) {
    EXPECT_EQ(row["details"].contains("expected"), row["verdict"] == "fail");
    expected += row["details"].count("expected");
  }
  EXPECT_EQ(expected, 4);

  std::filesystem::remove(scratch.path("lu-kinds.json"));
  std::filesystem::remove(scratch.path("sum-repeat.txt"));
  std::filesystem::create_directory(scratch.path("sum-repeat.txt"));
  const Finished finished = shell(command);
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.out, HasSubstr("NO RECORD"));
  EXPECT_FALSE(std::filesystem::exists(scratch.path("sum-repeat.json")));
  EXPECT_TRUE(std::filesystem::exists(scratch.path("lu-kinds.json")));
}

}  // namespace ulplab::cli
