#include "lab/text.hpp"

#include "lab/random.hpp"
#include "tests/support/support.hpp"

namespace ulplab {

TEST(Printable, EscapesWhatCouldDriveATerminalAndNothingElse) {
  EXPECT_EQ(printable("a\x1b[2J\xc2\x9b-\xe2\x80\xae-\x9b\n"),
            R"(a\x1b[2J\x9b-\u202e-\x9b\n)");  // NOLINT(misc-misleading-bidirectional)
  EXPECT_EQ(printable("\u00b5s \u91cd\u307f \"a\" 'b' c:\\d"), "\u00b5s \u91cd\u307f \"a\" 'b' c:\\d");
  EXPECT_EQ(printable("a\tb\n\r", "\t\n"), "a\tb\n\\r");
}

TEST(Printable, AnyBytesComeOutAsValidTextWithoutControls) {
  const std::string alphabet = "a\"\\\x1b\x7f\x80\x9b\xae\xc2\xe2\xed\xf0\xff";
  for (u64 trial = 0; trial < 3000; ++trial) {
    std::string text;
    for (u64 k = 0; k <= trial % 7; ++k) text += alphabet[random_bits(trial, k) % alphabet.size()];
    const std::string shown = printable(text);
    ASSERT_NO_THROW(static_cast<void>(Json(shown).dump())) << shown;
    ASSERT_EQ(shown.find_first_of("\x1b\x7f"), std::string::npos);
    ASSERT_EQ(shown.find("\xc2\x9b"), std::string::npos);
    ASSERT_GE(shown.size(), text.size());
    ASSERT_EQ(printable(shown), shown);
  }
}

}  // namespace ulplab
