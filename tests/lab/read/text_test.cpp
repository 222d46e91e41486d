#include "lab/number_text.hpp"
#include "lab/random.hpp"
#include "lab/read/read.hpp"
#include "tests/support/support.hpp"

namespace ulplab::read {
namespace {

std::vector<double> text_values(const std::string& text, const std::string& suffix = "",
                                const Options& options = {}) {
  const Scratch scratch;
  return values_of(load(scratch.write("data.csv", text) + suffix, options).array);
}

}  // namespace

TEST(ReadText, AFileAsPeopleSaveItGivesTheCleanFilesValues) {
  for (const char* text :
       {"1.5\n-2\n0.25\n",
        "\ufeff1.5\r\n-2\r\n\r\n0.25",
        "1.5\r-2\r0.25\r",
        "My measurements\n\nweight [kg]\n1.5\n-2\n0.25\n",
        "# made in 2024\n1.5  # first of 3\n% 7\n-2\n// 8\n0.25\n",
        "\"x\"\n\"1.5\"\n\"-2\"\n\"0.25\"\n",
        "name,value,note\n\"a, b\",1.5,\n,,\nc,-2,\"say \"\"hi\"\"\"\nd,0.25,ok\n",
        "date\tvalue\n2024-01-01\t1.5\n2024-01-02\t-2\n2024-01-03\t0.25\n",
        "sep=;\nname;wert\na;1,5\nb;-2\nc;0,25\n",
        "\"1,5\"\n-2\n\"0,25\"\n",
        "1.5,\n-2,\n0.25\n",
        "0x1.8p0\n\u22122\n2.5D-01\n",
        "  1.5   -2   .25\n",
        "1.5, -2, 0.25\n",
        "x = [1.5, -2, 0.25]\n",
        "\t1.5\n\t-2\n\t0.25\n",
        "```csv\nx\n\uff11\uff0e\uff15\n-2\n0.25\n```\n",
        "[ 1.5  -2.\n  0.25]\n",
        "array([[ 1.5 ],\n       [-2.  ],\n       [ 0.25]], dtype=float32)",
        "Parameter containing:\ntensor([ 1.5000, -2.0000,  0.2500], device='cuda:0', grad_fn=<AddBackward0>)",
        "[np.float32(1.5), np.float32(-2.0), np.float32(0.25)]"}) {
    EXPECT_EQ(text_values(text), (std::vector{1.5, -2.0, 0.25})) << text;
  }
}

TEST(ReadText, WhatIsAmbiguousNamesItsLineAndWhatSettlesIt) {
  struct Case {
    const char* text;
    const char* line;
    const char* advice;
  };
  for (const auto& [text, line, advice] :
       std::vector<Case>{{"a,b\n1,2\n3,4\n", "line 2", "data.csv:b"},
                         {"1,5\n2,25\n", "line 1", "--decimal-comma"},
                         {"1,5\n", "line 1", "--decimal-comma"},
                         {"1,5\n2\n3\n4\n", "line 1", "--decimal-comma"},
                         {"\"1,234\"\n\"5,678\"\n", "line 1", "decimals or thousands"},
                         {"a;1.234\nb;5,5\n", "line 1", "thousands separators"},
                         {"n,v\na,1\nb,\nc,3\n", "line 3", "--skip-empty"},
                         {"n,v\na,\nb,2\nc,3\n", "line 2", "--skip-empty"},
                         {"Betrag\n1,50 EUR\n2,75 EUR\n", "line 2", "part of a number"},
                         {"price\n$1,234.50\n$2,345.75\n", "line 2", "part of a number"},
                         {"1 234,50\n2 345,75\n", "line 1", "part of a number"},
                         {"x\n\u20ac5\n6\n", "line 2", "is not a number"},
                         {"x\n-\n6\n", "line 2", "is not a number"},
                         {"x\n1\n#WERT!\n2\n", "line 3", "is not a number"},
                         {"v,tags\n1,a;5\n2,c;7\n", "line 1", "--delimiter"},
                         {"Region,2023,2024\na,1,2\n", "line 1", "--skip-lines 1"},
                         {",0\n0,1.5\n1,2.5\n", "line 1", "--skip-lines 1"},
                         {"0\n1.5\n2.0\n", "line 1", "--skip-lines 1"},
                         {"0,1,2\n1.5,7,2.0\n3.0,8,4.0\n", "line 1", "--skip-lines 1"},
                         {"a,1\nb,2\nTotal,3\n", "line 3", "--skip-footer 1"},
                         {"v\n1\n\"\"\n3\n", "line 3", "--skip-empty"},
                         {"2024 results\nv\n1\n2\n", "line 1", "--skip-lines 2"},
                         {"Run 3\n1\n2\n", "line 1", "--skip-lines 1"},
                         {"1.2.3\n1\n2\n", "line 1", "'1.2.3' is not a number"},
                         {"NA\n1\n2\n", "line 1", "'NA' is not a number"},
                         {"1\n#N/A\n2\n", "line 2", "'#N/A' is not a number"},
                         {"1\ntwo\n3\n", "line 2", "'two' is not a number"},
                         {"[1. 2.\n ... 9.]", "line 2", "were not printed"},
                         {"[1, , 2]", "line 1", "a value is missing"},
                         {"[[1, 2],\n [3]]", "line 2", "the one before has 2"},
                         {"[1, 2", "line 1", "not closed"}}) {
    const std::string message = refusal([&] { text_values(text); });
    EXPECT_THAT(message, HasSubstr(std::string("data.csv, ") + line + ":")) << text;
    EXPECT_THAT(message, HasSubstr(advice)) << text;
  }
  EXPECT_THAT(refusal([] {
                text_values(
                    std::string("\xff\xfe"
                                "1\0",
                                4));
              }),
              HasSubstr("UTF-16"));
  EXPECT_THAT(refusal([] { text_values("only words\n"); }), HasSubstr("no numbers"));
  EXPECT_THAT(refusal([] { text_values(std::string(100000, '[')); }), HasSubstr("limit of 64"));
}

TEST(ReadText, TheOptionsSettleIt) {
  const std::string table = "id,Run 2\n1,2\n3,4\n";
  EXPECT_EQ(text_values(table, ":Run 2"), (std::vector<double>{2, 4}));
  EXPECT_EQ(text_values(table, ":run 2", {.skip_footer = 1}), (std::vector<double>{2}));
  EXPECT_EQ(text_values("a\tb\n1\t\n2\t\n\t4\n", ":1", {.skip_empty = true}), (std::vector<double>{1, 2}));
  EXPECT_EQ(text_values("v,tags\n1,a;5\n2,c;7\n", "", {.delimiter = ','}), (std::vector<double>{1, 2}));
  EXPECT_EQ(text_values(table, ":1", {.skip_lines = 1}), (std::vector<double>{1, 3}));
  EXPECT_EQ(text_values(table, ":all", {.skip_lines = 1}), (std::vector<double>{1, 2, 3, 4}));
  EXPECT_EQ(text_values("1,5\n2\n", "", {.decimal_comma = true}), (std::vector<double>{1.5, 2}));
  EXPECT_EQ(text_values("a,1\nb,\nc,3\n", "", {.skip_empty = true}), (std::vector<double>{1, 3}));
}

TEST(ReadText, AFirstZeroIsDataWhereTheRestIsSpelledLikeIt) {
  EXPECT_EQ(text_values("0\n0.5\n1\n"), (std::vector<double>{0, 0.5, 1}));
  EXPECT_EQ(text_values("0\n0.5\n", "", {.skip_lines = 0}), (std::vector<double>{0, 0.5}));
  EXPECT_EQ(text_values("x\n0\n0.5\n"), (std::vector<double>{0, 0.5}));
  const Scratch scratch;
  EXPECT_THAT(load(scratch.write("a.csv", "0\n5\n7\n"), {}).notes,
              testing::ElementsAre(HasSubstr("read line 1, '0', as data")));
}

TEST(ReadText, NoOptionMakesAMisleadingDisplayReadable) {
  for (const auto& [text, line] : std::vector<std::pair<const char*, int>>{
           {"x =\n\n   1.0e+03 *\n\n    1.0000\n    2.5000\n", 3},
           {"  Columns 1 through 3\n\n 1 2 3\n\n  Column 4\n\n 4\n", 1},
           {" Columns 1 and 2:\n 1 2\n Columns 3 and 4:\n 3 4\n", 1},
           {"x(:,:,1) =\n 1 2\nx(:,:,2) =\n 3 4\n", 1},
           {"# name: x\n# type: double_range\n# base, limit, increment\n1 5 1\n", 2},
           {"# name: x\n# type: diagonal matrix\n# rows: 2\n# columns: 2\n1\n2\n", 2},
           {"# name: x\n# type: matrix\n# ndims: 3\n 1 1 2\n 7\n 8\n", 3},
           {"# name: a\n# type: scalar\n1\n# name: b\n# type: scalar\n2\n", 5}}) {
    for (const Options& options : {Options{}, Options{.skip_lines = 4}}) {
      const std::string message = refusal([&] { text_values(text, ":all", options); });
      EXPECT_THAT(message, testing::AllOf(HasSubstr(fmt::format("line {}:", line)), HasSubstr("writematrix")))
          << text;
    }
  }
  EXPECT_EQ(text_values("# name: x\n# type: matrix\n# rows: 1\n# columns: 2\n 1 2\n"),
            (std::vector<double>{1, 2}));
  EXPECT_THAT(refusal([] { text_values("1 5 1\n7\n8\n"); }), testing::Not(HasSubstr("--skip-lines")));
}

TEST(ReadText, SkippingIsNotAdvisedWhereItWouldLoseOrAddValues) {
  const auto advises_skipping = HasSubstr("--skip-lines 1");
  EXPECT_THAT(refusal([] { text_values("0\n7.5\n", "", {.whole_table = true}); }),
              testing::Not(advises_skipping));
  EXPECT_THAT(refusal([] { text_values(",0\n0,1.5\n1,2.5\n", ":all"); }), testing::Not(advises_skipping));
  const Scratch scratch;
  EXPECT_THAT(load(scratch.write("a.txt", "1.5\n2.5\n"), {.skip_lines = 1}).notes,
              testing::ElementsAre(HasSubstr("line 1: '1.5'")));
}

TEST(ReadText, SavetxtsHeaderNamesTheColumns) {
  for (const char* text : {"# a,b\n1 2\n3 4\n", "# made by me\n# a b\n1,2\n3,4\n", "#a, b\n1\t2\n3\t4\n"})
    EXPECT_EQ(text_values(text, ":b"), (std::vector<double>{2, 4})) << text;
  EXPECT_THAT(refusal([] { text_values("# b of three\n1 2\n3 4\n", ":b"); }), HasSubstr("3 headings"));
}

TEST(ReadText, SaysWhatItPassedOver) {
  const Scratch scratch;
  EXPECT_THAT(load(scratch.write("run.log", "id,\u00b5s\n#1,10\nA,5\nB,6\n") + "@bf16", {}).notes,
              testing::IsSupersetOf(
                  {HasSubstr("1 comment with numbers, from line 2"), HasSubstr("1 line of headings")}));
}

TEST(ReadText, CountsTheValuesThatRoundingChanges) {
  const Loaded loaded = load("[0.5, 0.1, 1e10, nan, inf]@f16", {});
  EXPECT_EQ(loaded.array.format(), f16);
  EXPECT_EQ(loaded.changed, 2);
  EXPECT_EQ(loaded.overflowed, 1);
  EXPECT_EQ(load("[21.6865]@bf16", {.format = f64}).array[0], 21.625);
}

// Whatever is done to a file, the reader either refuses it or reads it; it never crashes.
TEST(ReadText, DamagedTextIsReadOrRefused) {
  const std::string alphabet = "0123,;.\t\n\r \"'[]()#=e-x:";
  int accepted = 0;
  for (u64 trial = 0; trial < 1500; ++trial) {
    std::string text = std::array{"t\na,b\nx,1.5\ny,2\n", "tensor([[1., 2.],\n[3., 4.]], dtype=f)",
                                  "1;2,5\n3;4\n"}[trial % 3];
    for (u64 k = 0; k < 3; ++k)
      text[random_bits(trial, k) % text.size()] = alphabet[random_bits(trial, k + 3) % alphabet.size()];
    accepted += static_cast<int>(
        refusal([&] { text_values(text, std::array{"", ":2", ":b", ":all"}[trial % 4]); }) == "(accepted)");
  }
  EXPECT_GT(accepted, 20);
  EXPECT_LT(accepted, 1000);
}

}  // namespace ulplab::read
