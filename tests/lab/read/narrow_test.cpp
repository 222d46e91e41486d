// Formats of 8 bits or fewer, packed or not.
#include <fmt/format.h>

#include "lab/read/read.hpp"
#include "tests/support/array_files.hpp"

namespace ulplab::read {
namespace {

using testing::ElementsAre;

std::string bytes_as_npy(std::string_view shape, const char* order, std::string_view bytes) {
  const std::string header =
      fmt::format("{{'descr': '|u1', 'fortran_order': {}, 'shape': {}, }}", order, shape);
  return fmt::format("{}{:<117}\n{}", std::string_view("\x93NUMPY\x01\x00\x76\x00", 10), header, bytes);
}

std::string bytes_as_safetensors(const char* type, const Extents& shape, const std::string& bytes) {
  const std::string header =
      Json{{"x", {{"dtype", type}, {"shape", shape}, {"data_offsets", {0, bytes.size()}}}}}.dump();
  const auto length = std::bit_cast<std::array<char, 8>>(u64{header.size()});
  return std::string(length.begin(), length.end()) + header + bytes;
}

}  // namespace

TEST(NarrowFiles, TheFirstCodeIsInTheLowBits) {
  ArrayFiles files;
  const std::string fp4 = "\x21\x43\x65\xf7";
  for (const std::string& argument :
       {files.write(".safetensors", bytes_as_safetensors("F4", {2, 4}, fp4)),
        files.write(".safetensors", bytes_as_safetensors("U8", {2, 2}, fp4)) + "@e2m1x2",
        files.write(".npy", bytes_as_npy("(2, 2)", "False", fp4)) + "@e2m1x2",
        files.write(".bin", fp4) + "@e2m1x2", std::string("[[0.5, 1, 1.5, 2], [3, 4, 6, -6]]@e2m1")}) {
    const Loaded loaded = load(argument, {});
    EXPECT_THAT(values_of(loaded.array), ElementsAre(0.5, 1, 1.5, 2, 3, 4, 6, -6)) << argument;
    EXPECT_EQ(loaded.shape, loaded.raw ? Extents{8} : (Extents{2, 4})) << argument;
  }
  EXPECT_THAT(values_of(load(files.write(".npy", bytes_as_npy("(2, 2)", "True", fp4)) + "@e2m1x2", {}).array),
              ElementsAre(0.5, 3, 1, 4, 1.5, 6, 2, -6));
  EXPECT_THAT(
      values_of(
          load(files.write(".safetensors", bytes_as_safetensors("F6_E2M3", {4}, "\x08\x04\xe1")), {}).array),
      ElementsAre(1, 2, 2, -4));
  EXPECT_THAT(
      values_of(
          load(files.write(".safetensors", bytes_as_safetensors("F8_E8M0", {3}, {"\x00\x7f\xfe", 3})), {})
              .array),
      ElementsAre(0x1p-127, 1, 0x1p127));
}

TEST(NarrowFiles, APackedFileIsReadAcrossItsPieces) {
  ArrayFiles files;
  std::string bytes;
  for (int i = 0; i < 100'001; ++i) bytes += static_cast<char>(i % 251);
  const Array values = load(files.write(".bin", bytes) + "@e2m1x2", {}).array;
  ASSERT_EQ(values.size(), 200'002);
  for (size_t i = 0; i < values.size(); ++i)
    ASSERT_EQ(encode(e2m1, values[i]), (i / 2 % 251 >> (i % 2 * 4)) & 15);
}

TEST(NarrowFiles, CodesAreNeverTakenForValuesNorPackedOnesForPlain) {
  ArrayFiles files;
  for (const auto& [argument, cause] : std::vector<std::pair<std::string, const char*>>{
           {files.write(".bin", "\x01\x43") + "@e2m1", "if they are packed, write @e2m1x2"},
           {files.write(".bin", "\x01\x43") + "@e2m3x4", "not a whole number"},
           {files.write(".safetensors", bytes_as_safetensors("F4", {3}, "\x01")), "inside a byte"},
           {files.write(".npy", bytes_as_npy("(2, 2)", "False", "\x01")) + "@e2m1x2", "truncated"},
           {"[1, 7]@e2m1", "'7' is no value of e2m1"},
           {"[127]@e8m0", "not their codes"},
           {"[nan]@e2m1", "no value"},
           {"[1]@e2m1x2", "write @e2m1"}})
    EXPECT_THAT(refusal([&, &text = argument] { load(text, {}); }), HasSubstr(cause));
}

}  // namespace ulplab::read
