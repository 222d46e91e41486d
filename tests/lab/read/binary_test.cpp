#include <zip.h>
#include <zlib.h>

#include "lab/random.hpp"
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
  zip_t* const archive = zip_open(scratch.path("a.npz").c_str(), ZIP_CREATE, nullptr);
  for (const auto& [name, bytes] : members)
    zip_file_add(archive, name.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
  zip_close(archive);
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

TEST(ReadBinary, OtherMachinesLongDoublesAreRefused) {
  // 1, 2 and 3.5 in Arm's binary128; a third; infinity; and 1 in POWER's pair of doubles.
  for (const std::vector<u64>& words :
       {std::vector<u64>{0, 0x3fffULL << 48, 0, 0x4000ULL << 48, 0, 0x4000cULL << 44},
        {0xaaaaaaaaaaaaaaab, 0x3ffe555555555555},
        {0, 0x7fffULL << 48},
        {bits_of(1.0), 0}}) {
    const std::string file = npy_file("'<f16'", fmt::format("({},)", words.size() / 2), bytes_of(words));
    EXPECT_THAT(refusal([&] { load_bytes("x.npy", file); }), HasSubstr("float64")) << words[1];
  }
  // x86's, with what the stack left in the padding.
  EXPECT_EQ(
      values_of(load_bytes("x.npy", npy_file("'<f16'", "(2,)",
                                             bytes_of<u64>({0, 0x7ffd12340000, 7ULL << 61, 0x7ffd12344000})))
                    .array),
      (std::vector{0.0, 3.5}));
}

TEST(ReadBinary, AZeroAmongX86LongDoublesMayHaveAnyPadding) {
  const std::string file =
      npy_file("'<f16'", "(2,)", bytes_of<u64>({0, bits_of(1.0), 7ULL << 61, bits_of(1.0) + 0x4000}));
  EXPECT_EQ(values_of(load_bytes("x.npy", file).array), (std::vector{0.0, 3.5}));
}

TEST(ReadBinary, AKnownContainerIsNeverRaw) {
  const std::string filler(600, 'a');
  for (const auto& [bytes, kind] : std::vector<std::pair<std::string, std::string>>{
           {npz_file({{"ones/data.pkl", "x"}}), "torch.save"},
           {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20", "torch.save"},
           {npz_file({{"notes.txt", "x"}}), "zip archive"},
           {std::string("\x80\x04\x95\x10\0\0\0\0\0\0\0abcde", 16), "pickle"},
           {shell("echo 1 | gzip").out, "gzipped"},
           {"\x89HDF\r\n\x1a\n", "HDF5"},
           {"MATLAB 5.0 MAT-file ", "MATLAB"},
           {filler.substr(0, 257) + "ustar" + '\0', "tar"}}) {
    for (const char* name : {"ones.pt", "pytorch_model.bin"})
      EXPECT_THAT(refusal([&] { load_bytes(name, bytes, "@bf16"); }), HasSubstr(kind)) << name;
  }
  EXPECT_EQ(load_bytes("w.bin", "\x80\x02\x80\x3f", "@bf16").array[1], 1);
}

TEST(ReadBinary, Zip64FieldsAreRead) {
  const std::string npy = npy_file("'<f4'", "(2,)", bytes_of<float>({1, 2.5}));
  const auto words = [](auto... values) { return (bytes_of(std::vector{values}) + ...); };
  // As Python writes a large member: both sizes and the offset are in an extra field.
  const u64 size = npy.size();
  const auto checksum = static_cast<u32>(crc32(0, reinterpret_cast<const Bytef*>(npy.data()), size));
  const std::string common = words(u16{45}, u16{0}, u16{0}, u32{0x210000}, checksum, ~0U, ~0U, u16{5});
  const std::string member =
      "PK\3\4" + common + words(u16{20}) + "a.npy" + words(u16{1}, u16{16}, size, size) + npy;
  const std::string directory = "PK\1\2" + words(u16{45}) + common +
                                words(u16{28}, u16{0}, u16{0}, u16{0}, 0U, ~0U) + "a.npy" +
                                words(u16{1}, u16{24}, size, size, u64{0});
  std::string file =
      member + directory + "PK\5\6" +
      words(0U, u16{1}, u16{1}, static_cast<u32>(directory.size()), static_cast<u32>(member.size()), u16{0});
  EXPECT_EQ(values_of(load_bytes("a.npz", file).array), (std::vector{1.0, 2.5}));
  file[member.size() - 1] ^= 1;
  EXPECT_THAT(refusal([&] { load_bytes("a.npz", file); }), HasSubstr("damaged"));
}

TEST(ReadBinary, AnIndexGivesTheTensorsOfItsShards) {
  const Scratch scratch;
  for (const auto& [name, value] : {std::pair("a", 1.0F), {"b", 2.0F}}) {
    scratch.write(
        fmt::format("{}.safetensors", name),
        safetensors_file(fmt::format(R"({{"{}":{{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}}})", name),
                         bytes_of<float>({value})));
  }
  const std::string index = scratch.write(
      "model.safetensors.index.json",
      R"({"metadata": {}, "weight_map": {"a": "a.safetensors", "b": "b.safetensors", "c": "b.safetensors", "d": "gone"}})");
  EXPECT_EQ(load(index + ":b", {}).array[0], 2);
  EXPECT_THAT(refusal([&] { load(index + ":c", {}); }),
              HasSubstr("b.safetensors: the index puts 'c' in this shard"));
  EXPECT_THAT(refusal([&] { load(index + ":d", {}); }), HasSubstr("no such file"));
}

TEST(ReadBinary, ScipysSparseLayoutsAreMadeDense) {
  const auto ints = [](const std::vector<int>& values) {
    return npy_file("'<i4'", fmt::format("({},)", values.size()), bytes_of(values));
  };
  using Parts = std::map<std::string, std::string>;
  const auto sparse = [&](const char* kind, const char* shape, const std::vector<float>& data, Parts parts) {
    parts.insert({{"format.npy", npy_file("'|S3'", "()", kind)},
                  {"shape.npy", ints({2, 3})},
                  {"data.npy", npy_file("'<f4'", shape, bytes_of(data))}});
    return npz_file(parts);
  };
  for (const std::string& file :
       {sparse("csr", "(3,)", {1, 2, 3}, {{"indptr.npy", ints({0, 2, 3})}, {"indices.npy", ints({0, 2, 1})}}),
        sparse("csc", "(3,)", {1, 3, 2},
               {{"indptr.npy", ints({0, 1, 2, 3})}, {"indices.npy", ints({0, 1, 0})}}),
        sparse("bsr", "(3, 2, 1)", {1, 0, 0, 3, 2, 0},
               {{"indptr.npy", ints({0, 3})}, {"indices.npy", ints({0, 1, 2})}}),
        sparse("coo", "(5,)", {1e8, 1, -1e8, 2, 3},
               {{"row.npy", ints({0, 0, 0, 0, 1})}, {"col.npy", ints({0, 0, 0, 2, 1})}}),
        sparse("dia", "(2, 3)", {1, 3, 9, 9, 9, 2}, {{"offsets.npy", ints({0, 2})}})}) {
    const Loaded loaded = load_bytes("m.npz", file);
    EXPECT_EQ(loaded.shape, (std::vector<u64>{2, 3}));
    EXPECT_EQ(values_of(loaded.array), (std::vector<double>{1, 0, 2, 0, 3, 0}));
  }
  // Indices of any value are read or refused.
  int refused = 0;
  for (u64 trial = 0; trial < 150; ++trial) {
    const auto any = [&](u64 part) {
      std::vector<int> values(random_bits(trial, part) % 5);
      for (u64 k = 0; k < values.size(); ++k)
        values[k] = static_cast<int>(random_bits(trial + part, k) % 5) - 1;
      return ints(values);
    };
    const std::string file = sparse(std::array{"csr", "csc", "bsr", "coo", "dia"}[trial % 5],
                                    std::array{"(2,)", "(2, 1)", "(2, 1, 1)"}[trial % 3], {1, 2},
                                    {{"indptr.npy", any(1)},
                                     {"indices.npy", any(2)},
                                     {"row.npy", any(3)},
                                     {"col.npy", any(4)},
                                     {"offsets.npy", any(5)}});
    refused +=
        static_cast<int>(refusal([&] { load_bytes("m.npz", file); }).find("damaged") != std::string::npos);
  }
  EXPECT_GT(refused, 100);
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
