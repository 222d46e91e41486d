// NumPy's .npy, versions 1 to 3.
#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "lab/read/binary.hpp"
#include "lab/read/extended.hpp"
#include "lab/text.hpp"

namespace ulplab::read {
namespace {

using Kind = Layout::Kind;

constexpr size_t header_limit = 1 << 20;

// What follows a key of the header, which is a Python dictionary.
std::string_view after_key(std::string_view header, const std::string& key, const Source& source) {
  const size_t colon = header.find(':', std::min(header.find("'" + key + "'"), header.find('"' + key + '"')));
  if (colon == std::string_view::npos) source.refuse("its .npy header is damaged: it has no {}", key);
  return trimmed(header.substr(colon + 1));
}

std::optional<u64> whole_number(std::string_view text) {
  u64 value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::vector<u64> parse_shape(std::string_view text, const Source& source) {
  if (!text.starts_with('(') || text.find(')') == std::string_view::npos)
    source.refuse("its .npy header is damaged: the shape is not a tuple");
  std::vector<u64> shape;
  for (std::string_view part : split(text.substr(1, text.find(')') - 1), ',')) {
    part = trimmed(part);
    if (part.empty()) continue;
    const auto extent =
        whole_number(part.substr(0, part.size() - (part.ends_with('L') ? 1 : 0)));  // Python 2 wrote 3L.
    if (!extent) source.refuse("its .npy header is damaged: {} is not a length", in_quotes(part));
    shape.push_back(*extent);
  }
  return shape;
}

Layout parse_type(std::string_view text, bool named, const Source& source) {
  if (text.starts_with('['))
    source.refuse<Unreadable>("it holds a structured array; save the field that you want on its own");
  if (text.size() < 4) source.refuse("its .npy header is damaged: it has no type");
  const std::string_view type = text.substr(1, text.find(text[0], 1) - 1);
  const std::string_view code = type.substr(std::min(type.size(), type.find_first_not_of("<>|=")));
  if (code.starts_with('O'))
    source.refuse<Unreadable>(
        "it holds pickled Python objects, which are never loaded; save a numeric array");
  if (code.starts_with('c'))
    source.refuse<Unreadable>("it holds complex numbers; save the real and imaginary parts apart");
  const u64 bytes = code.empty() ? 0 : whole_number(code.substr(1)).value_or(0);
  Layout layout{.kind = Kind::unsigned_integer,
                .bytes = bytes,
                .big_endian = type.starts_with('>'),
                .boolean = code == "b1"};
  if (code == "f2" || code == "f4" || code == "f8") {
    layout.kind = Kind::floating;
    layout.format = std::array{f16, f32, f64}[bytes / 4];
  } else if (code == "f12" || code == "f16") {
    layout.kind = Kind::extended;
  } else if (code == "V1" || code == "V2" || code == "f1") {
    if (!named) {
      source.refuse<Unreadable>(
          "NumPy did not record the type of its {}-byte values; add it to the name, as in {}", bytes,
          bytes == 2 ? "x.npy@bf16" : "x.npy@e4m3, x.npy@e2m1 or x.npy@e8m0");
    }
  } else if (code.find_first_of("iub") != 0 || !std::has_single_bit(bytes) || bytes > 8) {
    source.refuse<Unreadable>("its values have the type {}, which is not a real number", in_quotes(type));
  } else if (code.starts_with('i')) {
    layout.kind = Kind::signed_integer;
  }
  return layout;
}

}  // namespace

std::string read_npy_header(Source& source) {
  const std::string start = source.read(8, "the .npy header");
  if (!start.starts_with("\x93NUMPY"))
    source.refuse("it is not a .npy file: it does not start with NumPy's signature");
  if (start[6] < 1 || start[6] > 3)
    source.refuse("it has .npy version {}, and only 1 to 3 are known", static_cast<int>(start[6]));
  u32 length = 0;
  source.read(std::as_writable_bytes(std::span(&length, 1)).first(start[6] == 1 ? 2 : 4), "the .npy header");
  if (length > header_limit) source.refuse("its .npy header is longer than the limit of 1 MiB");
  return source.read(length, "the .npy header");
}

Opened open_npy(std::shared_ptr<Source> shared, std::optional<Stored> stored) {
  Source& source = *shared;
  const std::string header = read_npy_header(source);
  Layout layout = parse_type(after_key(header, "descr", source), stored.has_value(), source);
  const std::string_view order = after_key(header, "fortran_order", source);
  layout.fortran_order = order.starts_with("True");
  if (!layout.fortran_order && !order.starts_with("False"))
    source.refuse("its .npy header is damaged: the order is not True or False");
  layout.shape = parse_shape(after_key(header, "shape", source), source);
  if (stored) reinterpret(layout, *stored, source);
  if (layout.kind == Kind::extended && !layout.big_endian) {
    const std::string_view first = source.peek(layout.bytes << 16);
    layout.surely_x86 = shows_x86(std::as_bytes(std::span(first)), layout.bytes);
  }
  Opened opened = opened_at(std::move(shared), layout);
  // Reading to the end also checks a compressed stream's checksum.
  opened.finish = [&source] {
    if (!source.peek(1).empty())
      source.refuse("more data follows its array, as when several are saved to one file; save them as .npz");
  };
  if (layout.kind == Kind::unsigned_integer && layout.bytes == 2)
    opened.notes.emplace_back("read as 16-bit integers; if they are bf16 bit patterns, add @bf16");
  return opened;
}

}  // namespace ulplab::read
