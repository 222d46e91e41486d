#include <minizip/zip.h>

#include "lab/read/read.hpp"
#include "tests/support/support.hpp"

namespace ulplab::read {
namespace {

template <class T>
std::string bytes_of(std::vector<T> values, bool big_endian = false) {
  std::string bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  for (auto at = bytes.begin(); big_endian && at != bytes.end(); at += sizeof(T))
    std::reverse(at, at + sizeof(T));
  return bytes;
}

std::string npy_file(const std::string& type, const std::string& shape, const std::string& data,
                     char version = 1, bool fortran = false) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", type,
                                         fortran ? "True" : "False", shape);
  return std::string("\x93NUMPY") + version + '\0' +
         bytes_of<u32>({static_cast<u32>(header.size())}).substr(0, version == 1 ? 2 : 4) + header + data;
}

std::string safetensors_file(const std::string& header, const std::string& data) {
  return bytes_of<u64>({header.size()}) + header + data;
}

Loaded load_bytes(const std::string& name, const std::string& bytes, const std::string& suffix = "",
                  const Options& options = {}) {
  const Scratch scratch;
  return load(scratch.write(name, bytes) + suffix, options);
}

std::string npz_file(const std::map<std::string, std::string>& members) {
  const Scratch scratch;
  zipFile archive = zipOpen(scratch.path("a.npz").c_str(), APPEND_STATUS_CREATE);
  for (const auto& [name, bytes] : members) {
    zipOpenNewFileInZip(archive, name.c_str(), nullptr, nullptr, 0, nullptr, 0, nullptr, Z_DEFLATED, 1);
    zipWriteInFileInZip(archive, bytes.data(), bytes.size());
  }
  zipClose(archive, nullptr);
  return scratch.read("a.npz");
}

}  // namespace

TEST(ReadBinary, NpyOfEveryTypeOrderAndVersion) {
  const std::vector<double> expected{1, -2, 3};
  for (const std::string& file :
       {npy_file("'<f4'", "(3,)", bytes_of<float>({1, -2, 3})),
        npy_file("'>f8'", "(3L,)", bytes_of<double>({1, -2, 3}, true), 2),
        npy_file("'<f2'", "(1, 3)", bytes_of<u16>({0x3c00, 0xc000, 0x4200}), 3),
        npy_file("'<f16'", "(3,)",
                 bytes_of<u64>({1ULL << 63, 0x3fff, 1ULL << 63, 0xc000, 3ULL << 62, 0x4000})),
        npy_file("'|i1'", "(3,)", bytes_of<signed char>({1, -2, 3})),
        npy_file("'>i4'", "(3,)", bytes_of<int>({1, -2, 3}, true))}) {
    EXPECT_EQ(values_of(load_bytes("x.npy", file).array), expected);
  }
  for (const char* type : {"'<u2'", "'|V2'"}) {
    EXPECT_EQ(values_of(load_bytes("x.npy", npy_file(type, "(3,)", bytes_of<u16>({0x3f80, 0xc000, 0x4040})),
                                   "@bf16")
                            .array),
              expected);
  }
  EXPECT_EQ(
      values_of(load_bytes("x.npy", npy_file("'<f4'", "(2, 3)", bytes_of<float>({1, 4, 2, 5, 3, 6}), 1, true))
                    .array),
      (std::vector<double>{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(load_bytes("x.npy", npy_file("'<f4'", "()", bytes_of<float>({7}))).array.size(), 1);
}

TEST(ReadBinary, IntegersAreRoundedOnce) {
  // By way of a double this would be a tie, and go down.
  const Loaded loaded =
      load_bytes("x.npy", npy_file("'<u8'", "(2,)", bytes_of<u64>({(1ULL << 60) + (1ULL << 36) + 1, 5})));
  EXPECT_EQ(loaded.array[0], 0x1.000002p60);
  EXPECT_EQ(loaded.changed, 1);
}

TEST(ReadBinary, WhatCannotBeReadIsRefusedByName) {
  const auto fault = [](const std::string& file, const std::string& suffix = "") {
    return refusal([&] { load_bytes("x.npy", file, suffix); });
  };
  EXPECT_THAT(fault(npy_file("'|O'", "(1,)", "")), HasSubstr("pickled"));
  EXPECT_THAT(fault(npy_file("[('a', '<f4')]", "(1,)", "")), HasSubstr("structured"));
  EXPECT_THAT(fault(npy_file("'<c8'", "(1,)", "")), HasSubstr("complex"));
  EXPECT_THAT(fault(npy_file("'|V2'", "(1,)", "ab")), HasSubstr("@bf16"));
  EXPECT_THAT(fault(npy_file("'<f2'", "(1,)", "ab"), "@bf16"), HasSubstr("--format bf16"));
  EXPECT_THAT(fault(npy_file("'<f4'", "(1000000000000,)", "abcd")), HasSubstr("truncated"));
  EXPECT_THAT(fault(npy_file("'<f4'", "(4294967296, 4294967296)", "")), HasSubstr("truncated"));
  EXPECT_THAT(fault(npy_file("'<f4'", "(1,)", "abcdefgh")), HasSubstr("more data follows"));
}

TEST(ReadBinary, ContainersGiveTheMemberThatIsNamed) {
  const std::string tensors = safetensors_file(
      R"({"__metadata__":{"a":"b"},"w:0":{"dtype":"BF16","shape":[1],"data_offsets":[0,2]},"q":{"dtype":"F8_E4M3","shape":[2],"data_offsets":[2,4]}})",
      "\x80\x3f\x7e\xb8");
  EXPECT_EQ(values_of(load_bytes("m.safetensors", tensors, ":w:0").array), std::vector{1.0});
  EXPECT_EQ(values_of(load_bytes("m.safetensors", tensors, ":q").array), (std::vector{448.0, -1.0}));
  EXPECT_THAT(refusal([&] { load_bytes("m.safetensors", tensors); }), HasSubstr("2 arrays; name one"));

  const std::string archive = npz_file({{"a.npy", npy_file("'<f4'", "(1,)", bytes_of<float>({1}))},
                                        {"b.npy", npy_file("'<f8'", "(1,)", bytes_of<double>({2}))}});
  EXPECT_EQ(load_bytes("a.npz", archive, ":b").array[0], 2);
  EXPECT_THAT(refusal([&] { load_bytes("a.npz", archive, ":c"); }), HasSubstr("no array 'c'"));
  EXPECT_THAT(refusal([&] { load_bytes("a.pt", npz_file({{"a/data.pkl", "x"}})); }), HasSubstr("pickled"));
}

TEST(ReadBinary, EveryTruncationIsRefused) {
  const std::string npy = npy_file("'<f4'", "(2,)", bytes_of<float>({1, 2}));
  const std::string tensors =
      safetensors_file(R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}})", "abcd");
  const std::string zipped = shell("echo 1 2 3 | gzip").out;
  for (const auto& [name, file] : {std::pair("x.npy", npy),
                                   {"x.safetensors", tensors},
                                   {"x.npz", npz_file({{"a.npy", npy}})},
                                   {"x.txt.gz", zipped}}) {
    EXPECT_GT(load_bytes(name, file).array.size(), 0);
    // The last bytes of a zip archive only say that it has no comment.
    const size_t needed = file.size() - (file.starts_with("PK") ? 4 : 0);
    for (size_t length = 0; length < needed; ++length) {
      EXPECT_THAT(refusal([&] { load_bytes(name, file.substr(0, length)); }), HasSubstr(name)) << length;
    }
  }
}

TEST(ReadBinary, RawBytesNeedTheirType) {
  // These bytes start like a gzip file.
  EXPECT_EQ(load_bytes("w.bin", "\x1f\x8b\x08\x3f", "@f32").array[0], 0x1.11163ep-1);
  EXPECT_THAT(refusal([] { load_bytes("w.bin", "abcd"); }), HasSubstr("w.bin@f32"));
  EXPECT_THAT(refusal([] { load_bytes("w.bin", "abcde", "@f32"); }),
              HasSubstr("not a whole number of f32 values"));
  EXPECT_THAT(refusal([] { load_bytes("w.bin", "abcd", "@fp32"); }), HasSubstr("unknown format"));
}

}  // namespace ulplab::read
