// The documented bounds that a search has broken, each at the input where it did.
#include <sstream>

#include "experiments/math/math.hpp"
#include "kernels/device/compiler.hpp"
#include "lab/names.hpp"
#include "tests/support/support.hpp"

namespace ulplab::math {
namespace {

void expect_the_findings(Settings settings) {
  std::istringstream lines(
      file_bytes(fmt::format("{}/tests/experiments/math/search/findings.txt", source_folder())));
  int count = 0;
  for (std::string name, format, at; lines >> name >> format >> at; ++count) {
    settings.format = format_named(format);
    const Options options{.functions = {name}, .at = at};
    const BoundCheck check = run(options, settings).rows[0].bounds.at(0);
    const KnownBreak known =
        chosen_functions(options, settings.format)[0].bounds[0].known.value_or(KnownBreak{});
    EXPECT_EQ(check.verdict, Verdict::fail) << name;
    EXPECT_EQ(check.details["known"], true) << name;
    EXPECT_EQ(check.observed, known.special_mismatches ? std::nullopt : std::optional(known.observed))
        << name;
  }
  EXPECT_EQ(count, 13);
}

}  // namespace

TEST(EmulatedSearch, ItsFindingsHold) {
  if (gpu::compiler_missing() || gpu::compiler_version() != "13.0") GTEST_SKIP() << "it needs NVRTC 13.0";
  expect_the_findings({{select_device(emulated_h100)}});
}

using GpuFindings = GpuTest;

TEST_F(GpuFindings, OfTheSearchHold) {
  SKIP_UNLESS_HOPPER();
  expect_the_findings(on_gpu);
}

}  // namespace ulplab::math
