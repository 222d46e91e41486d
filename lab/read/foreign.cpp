#include "lab/read/foreign.hpp"

#include <algorithm>
#include <array>

namespace ulplab::read {
namespace {

using namespace std::string_view_literals;

// Each signature has at least 32 bits, so raw values meet one by chance in about one file of 10^8.
struct Signature {
  std::string_view bytes;
  const char* kind;
  const char* advice;
  size_t offset = 0;
};

constexpr auto convert_it = "save the array as .npy or .safetensors";
constexpr auto unpack_it = "unpack it first";

constexpr auto signatures = std::to_array<Signature>({
    {"\x89HDF\r\n", "an HDF5 file", convert_it},
    {"MATLAB 5.0 MAT", "a MATLAB file", convert_it},
    {"MATLAB 7.3 MAT", "a MATLAB file", convert_it},
    {"Octave-1-", "an Octave file", convert_it},
    {"CDF\x01", "a NetCDF file", convert_it},
    {"CDF\x02", "a NetCDF file", convert_it},
    {"GGUF\x03\0"sv, "a GGUF file", convert_it},
    {"GGUF\x02\0"sv, "a GGUF file", convert_it},
    {"PAR1\x15", "a Parquet file", convert_it},
    {"ARROW1\0"sv, "an Arrow file", convert_it},
    {"SIMPLE  =    ", "a FITS file", convert_it},
    {"\x89PNG\r\n", "a PNG image", convert_it},
    {"II*\0\x08\0\0\0"sv, "a TIFF image", convert_it},
    {"WAVEfmt ", "a WAV file", convert_it, 8},
    {"\xd0\xcf\x11\xe0\xa1\xb1", "an Excel workbook", "save the sheet as CSV"},
    {"1AY&SY", "compressed by bzip2", unpack_it, 4},
    {"\xfd\x37zXZ\0"sv, "compressed by xz", unpack_it},
    {"\x28\xb5\x2f\xfd", "compressed by zstd", unpack_it},
    {"\x04\x22\x4d\x18", "compressed by lz4", unpack_it},
    {"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", unpack_it},
    {"ustar\0"sv, "a tar archive", unpack_it, 257},
    {"ustar  \0"sv, "a tar archive", unpack_it, 257},
    {"version https://git-lfs", "a pointer to a file in Git LFS", "fetch that with git lfs pull"},
});

// A pickle's own signature is only two bytes, so more must agree: its name, the small length of its first
// frame, or the module that it calls on first.
bool is_pickle(std::string_view start, const std::string& extension) {
  if (start.size() < 3 || start[0] != '\x80' || start[1] < 2 || start[1] > 5) return false;
  constexpr std::array usual{".pkl"sv, ".pickle"sv, ".pt"sv, ".pth"sv, ".ckpt"sv, ".joblib"sv};
  const std::string_view head = start.substr(0, 100);
  return std::ranges::count(usual, extension) > 0 ||
         (head.size() > 11 && head[2] == '\x95' && head.substr(8, 3) == "\0\0\0"sv) ||
         head.find("cnumpy") != std::string_view::npos || head.find("ctorch") != std::string_view::npos;
}

// Three bytes of signature, flags with their reserved bits clear, and one of the three levels (RFC 1952).
bool is_gzip(std::string_view start) {
  return start.size() > 10 && start.starts_with("\x1f\x8b\x08") && (start[3] & 0xe0) == 0 &&
         (start[8] & ~6) == 0;
}

}  // namespace

void refuse_pytorch_file(const std::string& name) {
  throw InputError(
      "{}: it is a file of torch.save, which is pickled and never loaded; save the tensors with "
      "safetensors.torch.save_file",
      name);
}

void refuse_if_foreign(const Source& source, std::string_view start, const std::string& extension) {
  if (start.starts_with('\x80') &&
      start.substr(0, 32).find("\x8a\x0a\x6c\xfc\x9c\x46") != std::string_view::npos)
    refuse_pytorch_file(source.name());
  if (is_pickle(start, extension))
    source.refuse("it is a Python pickle, which is never loaded; {}", convert_it);
  if (is_gzip(start)) source.refuse("it is gzipped; give it a name that ends in .gz, or decompress it");
  for (const auto& [bytes, kind, advice, offset] : signatures) {
    if (start.substr(std::min(start.size(), offset)).starts_with(bytes))
      source.refuse("it is {}; {}", kind, advice);
  }
}

}  // namespace ulplab::read
