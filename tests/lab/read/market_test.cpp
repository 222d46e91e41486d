#include "lab/read/read.hpp"
#include "tests/support/support.hpp"

namespace ulplab::read {
namespace {

Loaded market(const std::string& text) {
  const Scratch scratch;
  return load(scratch.write("m.mtx", "%%MatrixMarket matrix " + text), {.format = f32, .finite = true});
}

TEST(MatrixMarket, ReadsEveryLayoutFieldAndSymmetry) {
  for (const auto& [text, values] : std::vector<std::pair<std::string, std::vector<double>>>{
           {"array real general\n2 3\n1\n2\n3\n4\n5\n6", {1, 3, 5, 2, 4, 6}},
           {"array integer symmetric\n2 2\n1\n2\n3\n", {1, 2, 2, 3}},
           {"coordinate real hermitian\n2 2 1\n2 1 7\n", {0, 7, 7, 0}},
           {"array real skew-symmetric\n3 3\n1\n2\n3\n", {0, -1, -2, 1, 0, -3, 2, 3, 0}},
           {"coordinate pattern symmetric\n% 1 1\n2 2 1\n2 1\n", {0, 1, 1, 0}},
           {"coordinate real skew-symmetric\n2 2 1\n1 2 1.5D0\n", {0, 1.5, -1.5, 0}},
           {"COORDINATE Real General\r\n\r\n 2\t2 2\r\n1 2 3 % note\r\n2 1 -4\r\n\r\n", {0, 3, -4, 0}},
           {"coordinate real general\n1 1 0\n", {0}},
           {"coordinate real general\n1 1 3\n1 1 1e8\n1 1 1\n1 1 -1e8\n", {1}},
           // Through a double this would be a tie, and round down.
           {"array real general\n1 1\n1.00000005960464477540\n", {1 + 0x1p-23}}}) {
    EXPECT_EQ(values_of(market(text).array), values) << text;
  }
}

TEST(MatrixMarket, RefusesWithTheLineAndTheCause) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"coordinate complex general\n1 1 1\n1 1 1 0", "line 1: the matrix is complex"},
           {"coordinate real\n", "five words"},
           {"coordinate real lower\n1 1 0", "'lower'"},
           {"array pattern general\n1 1\n", "coordinate layout"},
           {"coordinate real general\n", "size"},
           {"coordinate real general\n2 2\n", "line 2"},
           {"coordinate real general\n2 -2 0\n", "'-2'"},
           {"coordinate real general\n2 2 2\n1 1 1\n", "too few"},
           {"array real general\n1 1\n1\n2\n", "too many"},
           {"coordinate real general\n2 2 1\n3 1 1\n", "line 3: the index (3, 1) is out of range"},
           {"coordinate real general\n2 2 1\n1 0 1\n", "out of range"},
           {"coordinate real general\n2 2 1\n1 1\n", "line 3"},
           {"coordinate real general\n2 2 1\n1 1 1,5\n", "'1,5' is not a number"},
           {"coordinate real general\n2 2 1\n1 1 nan\n", "line 3: 'nan' is not finite"},
           {"coordinate real general\n2 2 1\n1 1 1e39\n", "not finite in f32"},
           {"coordinate real symmetric\n2 3 0\n", "square"},
           {"coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "line 4: line 3 gave this entry's mirror"},
           {"coordinate real skew-symmetric\n2 2 1\n1 1 1\n", "diagonal"},
           {"coordinate real general\n4294967296 4294967296 0\n", "too large"}}) {
    EXPECT_THAT(refusal([&] { market(text); }), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace ulplab::read
