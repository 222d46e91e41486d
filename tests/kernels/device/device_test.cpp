#include "cli/tour.hpp"
#include "report/table.hpp"
#include "tests/support/support.hpp"

namespace ulplab {

TEST(Device, AGpuIsNoticedWithoutCudaOrADriver) {
  const auto shows = [](const std::map<std::string, std::string>& files) {
    const Scratch root;
    for (const auto& [name, text] : files) root.write(name, text);
    return has_nvidia_gpu(root.path(""));
  };
  const auto card = [&](const char* vendor, const char* kind) {
    return shows({{"sys/bus/pci/devices/1/vendor", vendor}, {"sys/bus/pci/devices/1/class", kind}});
  };
  EXPECT_FALSE(shows({}));
  EXPECT_TRUE(shows({{"dev/nvidiactl", ""}}));
  EXPECT_TRUE(shows({{"usr/lib/wsl/lib/libcuda.so.1", ""}}));
  EXPECT_TRUE(card("0x10de\n", "0x030200\n"));
  EXPECT_FALSE(card("0x10de\n", "0x060400\n"));  // A bridge.
  EXPECT_FALSE(card("0x8086\n", "0x030000\n"));
}

TEST(Device, AReportSaysWhyAGpuWasNotUsed) {
  EXPECT_THAT(report::heading(as_json(new_record("sum", {{{.gpu_unused = "the driver is old"}}}))),
              HasSubstr("\nA GPU is present and was not used: the driver is old.\n"));
  EXPECT_FALSE(new_record("sum", {{}}).environment.contains("gpu_unused"));
}

TEST(Device, TheTourIsSmallerOnACardThatIsSlowAtF64OrShortOfMemory) {
  const cli::Stop stop{"", "", "full", "host", "modest"};
  const auto size = [&](double rate, size_t gigabytes) {
    return stop.size_for({Gpu{.f64_rate = rate * h100_f64_rate, .memory = gigabytes << 30}});
  };
  EXPECT_STREQ(size(1, 80), "full");
  EXPECT_STREQ(size(0.29, 40), "full");     // An A100.
  EXPECT_STREQ(size(0.039, 24), "modest");  // An RTX 4090.
  EXPECT_STREQ(size(1, 5), "modest");
  EXPECT_STREQ(stop.size_for({}), "host");
}

using GpuDevice = GpuTest;

TEST_F(GpuDevice, AHiddenGpuIsNamedInEveryReport) {
  const Scratch folder;
  const std::string hidden = "CUDA_VISIBLE_DEVICES= ulplab ";
  const auto says_why = HasSubstr("CUDA_VISIBLE_DEVICES names no device");
  EXPECT_THAT(shell(hidden + "sum [1]").out, says_why);
  EXPECT_THAT(shell(hidden + "sum [1] --csv -").out, says_why);
  EXPECT_THAT(shell(hidden + "all --only judge-dot --out " + folder.path("")).out, says_why);
  EXPECT_THAT(folder.read("judge-dot.json"), says_why);
  EXPECT_THAT(shell(hidden + "sum [1] --device cpu").out, testing::Not(says_why));
}

TEST_F(GpuDevice, ItsF64RateIsTheDataSheets) {
  SKIP_UNLESS_HOPPER();
  // The slowest full card is the H100 PCIe, with 26 TFLOP/s of 33.5.
  EXPECT_NEAR(on_gpu.device.gpu.value().f64_rate / h100_f64_rate, 0.88, 0.13);
}

}  // namespace ulplab
