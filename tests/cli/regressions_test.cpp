#include "tests/support/support.hpp"

namespace ulplab {

TEST(DiffCommand, AFailingRowThatAppearsIsARegression) {
  const Scratch folder;
  const auto keep = [&](const char* name, const char* got) {
    folder.write(name, shell(fmt::format("ulplab compare {} [1.001] --max-abs 1e-6 --json -", got)).out);
  };
  keep("old/same.json", "[1.001]@f64");
  keep("new/same.json", "[1.001]@f64");
  const std::string command = fmt::format("ulplab diff {} {}", folder.path("old"), folder.path("new"));
  keep("new/other.json", "[1.001]@f32");
  EXPECT_EQ(shell(command).status, 0);
  keep("old/other.json", "[1.001]@f32");
  keep("new/other.json", "[1.001]@f16");
  EXPECT_EQ(shell(command).status, 1);
}

TEST(VerifyCommand, EveryFigureOfOneInputIsRecomputed) {
  const Scratch folder;
  const Json record = shell("ulplab math --expr 'logf(1+expf(x))' --at -20 --device cpu --json -").record();
  EXPECT_EQ(shell("ulplab verify " + folder.write("a.json", record.dump())).status, 0);
  for (const char* key : {"max_steps", "flushed", "wrong_zero_signs", "special_mismatches", "undecided"}) {
    Json altered = record;
    altered["rows"][0][key] = record["rows"][0][key].get<u64>() + 1;
    EXPECT_EQ(shell("ulplab verify " + folder.write("a.json", altered.dump())).status, 1) << key;
  }
  Json moved = record;
  moved["rows"][0]["params"]["at"] = "0x1p+3";
  EXPECT_EQ(shell("ulplab verify " + folder.write("a.json", moved.dump())).status, 1);
}

TEST(AllCommand, ItsChildEndsWithIt) {
  const Scratch folder;
  // The pipe closes when the last process that holds it has ended. A child that ran on would leave its
  // record.
  for (const char* signal : {"INT", "KILL"}) {
    shell(
        fmt::format("timeout --foreground -s {} 0.5 ulplab all --device cpu --only ieee --out {} 2>&1 | cat",
                    signal, folder.path("")));
    EXPECT_FALSE(std::filesystem::exists(folder.path("ieee.json"))) << signal;
  }
}

}  // namespace ulplab
