#include "tests/support/array_files.hpp"

namespace ulplab::cli {
namespace {

Json compared_row(const std::string& arguments) {
  return shell("ulplab-compare --json - " + arguments).record()["rows"][0];
}

}  // namespace

TEST(CompareCommand, AToleranceThatNoKernelCanPass) {
  const Json row = compared_row("'[21.625]@bf16' '[21.6865]@f32' --atol 0.06 --rtol 0");
  EXPECT_EQ(row["format"], "bf16");
  EXPECT_NEAR(row["max_ulp"].get<double>(), 0.492, 5e-4);
  EXPECT_EQ(row["details"]["tolerance"]["audit"], "too_tight");
  EXPECT_EQ(row["details"]["tolerance"]["outside"], 1);
  EXPECT_EQ(row["verdict"], "pass");
  EXPECT_EQ(compared_row("'[21.75]@bf16' '[21.6865]@f32' --atol 0.06")["verdict"], "fail");
  EXPECT_EQ(compared_row("'[21.625]@bf16' '[21.6865]@f32' --rtol 0.005")["details"]["tolerance"]["audit"],
            "sound");
  EXPECT_EQ(compared_row("'[21.625]@bf16' '[21.6865]@f32' --atol 30")["details"]["tolerance"]["audit"],
            "too_loose");
}

TEST(CompareCommand, KeepsWitnessesFromEveryPieceOfALongFile) {
  ArrayFiles files;
  const std::vector<double> want(2'200'000, 1.5);
  std::vector<double> got = want;
  got[7] = got[2'100'000] = 1.75;
  got.back() = quiet_nan();
  const std::string path = files.write(".json", "");
  EXPECT_EQ(shell(fmt::format("OMP_NUM_THREADS=5 ulplab compare {} {} --json {}", files.raw(got),
                              files.raw(want), path))
                .status,
            1);
  const Json row = Json::parse(file_bytes(path))["rows"][0];
  EXPECT_EQ(row["worst"]["index"], 7);
  EXPECT_EQ(row["max_abs"], 0.25);
  EXPECT_EQ(row["details"]["special_mismatch"]["index"], want.size() - 1);
  EXPECT_EQ(row["details"]["worst_elements"][2]["index"], 2'100'000);
  EXPECT_EQ(shell("OMP_NUM_THREADS=1 ulplab verify " + path).status, 0);
}

TEST(CompareCommand, NoNanOrInfinityPassesUnnoticed) {
  for (const char* pair :
       {"nan 1", "1 nan", "inf 1", "3.4028235e38 inf", "-inf inf", "nan inf", "65504@f16 1e6"}) {
    for (const char* bound : {"", " --max-ulp 1e30", " --rtol 1e30 --atol 1e30"})
      EXPECT_EQ(shell(fmt::format("ulplab compare {}{}", pair, bound)).status, 1) << pair << bound;
  }
  EXPECT_EQ(compared_row("'[nan, inf, 1]@f16' '[nan, 1e6, 1]'")["details"]["not_finite"], 2);
}

TEST(CompareCommand, GoesTensorByTensorAndNamesTheMissing) {
  ArrayFiles files;
  const std::string got = files.safetensors({{"a", {1, 2}}, {"b", {3}}, {"ours", {0}}});
  const std::string pair = got + " " + files.safetensors({{"a", {1, 2.5}}, {"b", {3}}, {"theirs", {0}}});
  const Finished finished = shell("ulplab compare --json - " + pair);
  EXPECT_EQ(finished.status, 4);
  const Json rows = finished.record()["rows"];
  ASSERT_EQ(rows.size(), 4);
  EXPECT_EQ(rows[0]["max_abs"], 0.5);
  EXPECT_EQ(rows[1]["max_abs"], 0);
  EXPECT_EQ(rows[2]["reason"], "missing from WANT");
  EXPECT_EQ(rows[3]["subject"], "theirs");
  EXPECT_THAT(shell("ulplab compare " + pair).out, HasSubstr("theirs (missing from GOT)"));
  EXPECT_EQ(shell("ulplab compare --max-ulp 1 " + pair).status, 1);
  EXPECT_EQ(shell("ulplab verify " + files.write(".json", finished.out)).status, 0);
  EXPECT_THAT(shell("ulplab compare " + got + " " + files.safetensors({{"a", {1}}})).out,
              HasSubstr("a (the shapes do not fit: GOT is a list of 2 values and WANT is a list of 1 value"));
}

TEST(CompareCommand, KeepsACheckpointsOrderAndRanksByAMeasureThatZerosDoNotDominate) {
  ArrayFiles files;
  const std::string got = files.safetensors({{"z", {1e-9, 1}}, {"a", {1}}, {"m", {1.5, 1}}});
  const std::string want = files.safetensors({{"a", {1}}, {"m", {1, 1}}, {"z", {0, 1}}});
  const auto order = [&](const std::string& first) {
    const Json record = shell("ulplab compare --json - " + first + " " + want).record();
    std::string names;
    for (const Json& row : record["rows"]) names += row["subject"].get<std::string>();
    return names;
  };
  EXPECT_EQ(order(got), "zam");
  const std::string index = fmt::format(R"({{"weight_map": {{"m": "{0}", "z": "{0}", "a": "{0}"}}}})",
                                        std::filesystem::path(got).filename().string());
  EXPECT_EQ(order(files.write(".safetensors.index.json", index)), "mza");
  EXPECT_THAT(shell("ulplab compare " + got + " " + want).out,
              testing::ContainsRegex("L2 errors:\n +0.354  m\n +1e-09  z\n"));
}

TEST(CompareCommand, ReadingNeverErasesTheErrorUnderTest) {
  ArrayFiles files;
  const auto integer = [&](i64 value) {
    std::string file = file_bytes(files.npy({0}, {1}, f64));
    file.replace(file.find("<f8"), 3, "<i8");
    return files.write(".npy", file.replace(128, 8, reinterpret_cast<const char*>(&value), 8));
  };
  const std::string savetxt = files.write(".txt", "1.000000000001000089e+00\n2.000000000000000000e+00\n");
  constexpr i64 large = i64{1} << 60;
  for (const auto& [arguments, status] : std::vector<std::pair<std::string, int>>{
           {"[1.00000001] [1] --max-abs 1e-12", 1},
           {savetxt + " [1,2] --rtol 1e-13", 1},
           {savetxt + " [1,2] --rtol 1e-11", 0},
           {"[1e300] [1e39] --max-ulp 0", 1},
           {"[1e-50] [0] --max-abs 0", 1},
           {"[1e400] [1e500] --max-ulp 0", 2},
           {"[1152921504606846977] [1152921504606847076] --max-abs 0", 2},
           {integer(large + 1) + " " + integer(large + 100) + " --max-abs 0", 2},
           {integer(large) + " " + integer(large + 100) + " --max-abs 0", 4},
           {integer(large) + " " + integer(large + 100) + " --atol 1 --rtol 0", 4},
           {integer(large) + " " + integer(large + 100) + " --max-abs 1000", 0},
           {"[1]@f64 [1.00000000000000000001] --max-abs 0", 4},
           // These digits do not show which format they are of, and the verdict depends on it.
           {"[1.5] [1.50000000001] --rtol 1e-13", 2},
           {"[1.5]@f32 [1.50000000001] --rtol 1e-13", 0},
           {"[1.5]@f64 [1.50000000001] --rtol 1e-13", 1},
           {"[0.1] [0.1]@f32 --max-abs 0", 0},
           {files.npy({0.1}, {1}) + "@tf32 [0.1] --max-ulp 0.5", 0},
           {"[1.00000001]@f32 [1] --max-abs 0", 0}}) {
    EXPECT_EQ(shell("ulplab compare " + arguments).status, status) << arguments;
  }
  EXPECT_EQ(compared_row("[1.00000001] [1]")["max_abs"], 1.00000001 - 1);
}

TEST(CompareCommand, ADifferenceThatOverflowsIsNotTheWorstInUlp) {
  const Json row = compared_row("[-1.5e308,1]@f64 [1.5e308,1e-10]");
  EXPECT_NEAR(row["max_ulp"].get<double>(), 0x1p86 * (1 - 1e-10), 1e13);
  EXPECT_EQ(row["max_abs"], "inf");
}

TEST(CompareCommand, NothingCheckedIsNoPass) {
  ArrayFiles files;
  const std::string empty = files.safetensors({{"a", {}}, {"b", {}}});
  const std::string partly = files.safetensors({{"a", {}}, {"b", {1}}});
  EXPECT_EQ(shell("ulplab compare " + empty + " " + empty).status, 4);
  EXPECT_EQ(shell("ulplab compare " + partly + " " + partly).status, 0);
}

TEST(CompareCommand, ATensorOfAnotherKindIsOneSkippedRow) {
  ArrayFiles files;
  for (const char* type : {"C64", "XYZ"}) {
    std::string bytes = file_bytes(files.safetensors({{"a", {1, 2}}, {"b", {3}}}));
    const std::string path = files.write(".safetensors", bytes.replace(bytes.find("F32"), 3, type));
    const Finished finished = shell(fmt::format("ulplab compare --json - {0} {0}", path));
    EXPECT_EQ(finished.status, 4);
    EXPECT_EQ(finished.record()["rows"][0]["verdict"], "skipped");
    EXPECT_EQ(finished.record()["rows"][1]["max_abs"], 0);
  }
}

TEST(CompareCommand, ATensorsNameIsShownAsText) {
  ArrayFiles files;
  const std::string turn{'\xe2', '\x80', '\xae'};
  const std::string path = files.safetensors({{"a\x1b[2J\xc2\x9b" + turn, {1}}, {"b", {1}}});
  for (const std::string rest : {"", " --csv -", " --json -", ":c"}) {
    const Finished finished = shell(fmt::format("ulplab compare {0} {0}{1}", path, rest));
    const std::string shown = finished.out + finished.err;
    EXPECT_THAT(shown, HasSubstr(rest == ":c" ? "ulplab: " : "\\u202e"));
    for (const std::string& raw : {std::string("\x1b"), std::string("\xc2\x9b"), turn})
      EXPECT_EQ(shown.find(raw), std::string::npos) << rest;
  }
}

TEST(CompareCommand, RefusesWithTheCause) {
  ArrayFiles files;
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"1", "two arrays"},
           {"'[[1, 2, 3], [4, 5, 6]]' '[[1, 2], [3, 4], [5, 6]]'", "GOT is 2 by 3 and WANT is 3 by 2"},
           {"'[]' '[]'", "empty"},
           {files.raw({1.001}) + " 1 --format bf16", "values that are not bf16"},
           {files.raw({1, 2}) + " " + files.raw({1, 2}) + " --shape 3", "--shape"}}) {
    const Finished finished = shell("ulplab compare " + arguments);
    EXPECT_EQ(finished.status, 2) << arguments;
    EXPECT_THAT(finished.err, HasSubstr(cause));
  }
}

}  // namespace ulplab::cli
