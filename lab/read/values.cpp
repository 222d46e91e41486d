// From stored bytes to values of the working format.
#include <algorithm>
#include <bit>
#include <cstring>

#include "lab/names.hpp"
#include "lab/read/binary.hpp"
#include "lab/read/extended.hpp"
#include "lab/tensor.hpp"
#include "lab/text.hpp"

namespace ulplab::read {
namespace {

static_assert(std::endian::native == std::endian::little);

using Kind = Layout::Kind;

struct Converted {
  double value;
  bool changed;
  bool finite;  // Before it was rounded.
};

Converted from_double(double value, Format format) {
  const double rounded = round_to(format, value).value;
  return {rounded, rounded != value && !is_nan(value), is_finite(value)};
}

Converted from_whole(bool negative, u64 whole, int scale, Format format) {
  if (whole == 0) return {with_sign(negative, 0), false, true};
  const Unrounded exact = unrounded(negative, whole, scale);
  const double rounded = round_to(format, exact).value;
  const Unrounded kept = unrounded(rounded);
  return {rounded,
          !is_finite(rounded) || kept.exponent != exact.exponent || kept.significand != exact.significand,
          true};
}

Converted convert(std::span<std::byte> bytes, const Layout& layout, Format format, const Source& source) {
  if (layout.big_endian) std::ranges::reverse(bytes);
  u64 word = 0;
  std::memcpy(&word, bytes.data(), std::min<size_t>(bytes.size(), 8));
  const auto spare = static_cast<int>(64 - (8 * bytes.size()));
  if (layout.kind == Kind::floating && layout.format.bits() < 8 && word >> layout.format.bits() != 0)
    source.refuse<Unreadable>(
        "it has bytes of more than {} bits, which are no codes of {}; if they are packed, write @{}",
        layout.format.bits(), name_of(layout.format), packed_name(layout.format));
  if (layout.kind == Kind::floating)
    return from_double(decode(layout.format == tf32 ? f32 : layout.format, word), format);
  if (layout.kind == Kind::unsigned_integer) return from_whole(false, word, 0, format);
  if (layout.kind == Kind::signed_integer) {
    const i64 whole = static_cast<i64>(word << spare) >> spare;
    return from_whole(whole < 0, whole < 0 ? -static_cast<u64>(whole) : whole, 0, format);
  }
  const Extended value(bytes);
  const u16 top = value.top;
  const int field = top & 0x7fff;
  if (!value.valid() || (!layout.surely_x86 && value.likelier_elsewhere()))
    source.refuse<Unreadable>("its long doubles do not look like x86's 80-bit kind; save them as float64");
  if (field == 0x7fff)
    return from_double(with_sign(top > 0x7fff, word << 1 == 0 ? infinity() : quiet_nan()), format);
  return from_whole(top > 0x7fff, word, std::max(field, 1) - 16383 - 63, format);
}

// Where the value that is i-th in Fortran order stands in C order.
size_t c_index(size_t i, const std::vector<u64>& shape) {
  size_t index = 0;
  for (const u64 extent : shape) {
    index = (index * extent) + (i % extent);
    i /= extent;
  }
  return index;
}

}  // namespace

void reinterpret(Layout& layout, Stored stored, const Source& source) {
  const Format format = stored.format;
  const std::string name = name_of(format);
  if (layout.kind == Kind::floating && layout.format == format && (layout.packed || !stored.packed)) return;
  if (layout.bytes != element_bytes(format)) {
    source.refuse<Unreadable>(
        "its values take {} each, so they are not {}; {}", counted(layout.bytes, "byte"), name,
        is_working(format) ? "to round them to it, use --format " + name : "codes are saved as uint8");
  }
  if (layout.kind == Kind::floating && layout.format != (format == tf32 ? f32 : format)) {
    source.refuse<Unreadable>("it says that its values are {}, not {}{}", name_of(layout.format), name,
                              is_working(format) ? "; to round them, use --format " + name : "");
  }
  layout.kind = Kind::floating;
  layout.format = format;
  layout.packed = stored.packed;
  if (!stored.packed) return;
  // Neighbours in memory share a byte.
  const Packing packing(format);
  const size_t axis = layout.fortran_order || layout.shape.empty() ? 0 : layout.shape.size() - 1;
  const std::optional<Extents> shape = packing.unpacked(layout.shape, axis);
  if (!shape)
    source.refuse<Unreadable>("{} codes of {} take {} bytes, and it is {}", packing.codes, name,
                              packing.bytes, shape_text(layout.shape));
  layout.shape = *shape;
}

Opened opened_at(std::shared_ptr<Source> source, Layout layout) {
  if (!layout.packed) return {std::move(source), std::move(layout)};
  const Packing packing(layout.format);
  const u64 count = count_of(layout.shape);
  source->expect(__uint128_t{count / packing.codes} * packing.bytes, "the values that its header promises");
  const auto pull = [=, left = count, codes = std::string(), at = size_t{0}](void* to, size_t most) mutable {
    if (at == codes.size()) {
      codes.resize(std::min<u64>(left, 1 << 16));
      const std::string bytes = source->read(codes.size() / packing.codes * packing.bytes, "its values");
      packing.unpack(std::as_bytes(std::span(bytes)), reinterpret_cast<std::byte*>(codes.data()));
      left -= codes.size();
      at = 0;
    }
    const size_t got = codes.copy(static_cast<char*>(to), most, at);
    at += got;
    return got;
  };
  return {std::make_shared<Source>(source->name(), pull, count), std::move(layout)};
}

u64 checked_count(const Source& source, const Layout& layout) {
  __uint128_t count = 1;
  for (const u64 extent : layout.shape) count = std::min<__uint128_t>(count * extent, ~0ULL);
  source.expect(count * layout.bytes, "the values that its header promises");
  if (count > array_limit) source.refuse("it has more than the limit of 2^36 values");
  return static_cast<u64>(count);
}

Loaded read_values(Source& source, const Layout& layout, const Options& options) {
  const u64 count = checked_count(source, layout);

  const bool floating = layout.kind == Kind::floating;
  const Format format = options.format.value_or(floating ? layout.format : options.untyped);
  if (options.under_test && !floating && format != f64 && !options.format) {
    Options wide = options;
    wide.untyped = f64;
    Loaded loaded = read_values(source, layout, wide);
    if (loaded.array.holds_only(format)) loaded.array = loaded.array.in(format);
    return loaded;
  }
  Loaded loaded = [&] {
    try {
      return Loaded{Array(format, count), layout.shape};
    } catch (const MachineError&) {
      // Only reading a stream shows whether it is the header that is at fault.
      if (!source.left()) source.skip(count * layout.bytes, "its values");
      throw;
    }
  }();
  if (floating && layout.format == format && storage_of(format) == format && !layout.big_endian &&
      !layout.fortran_order) {
    source.read(loaded.array.bytes(), "its values");
    return loaded;
  }
  constexpr size_t batch = 1 << 16;
  std::vector<std::byte> buffer(batch * layout.bytes);
  for (size_t first = 0; first < count; first += batch) {
    const size_t size = std::min(batch, loaded.array.size() - first);
    source.read(std::span(buffer).first(size * layout.bytes), "its values");
    for (size_t i = 0; i < size; ++i) {
      const auto [value, changed, finite] =
          convert(std::span(buffer).subspan(i * layout.bytes, layout.bytes), layout, format, source);
      loaded.array.set(layout.fortran_order ? c_index(first + i, layout.shape) : first + i, value);
      loaded.changed += static_cast<u64>(changed);
      loaded.overflowed += static_cast<u64>(finite && !is_finite(value));
    }
  }
  loaded.guessed = !floating && !options.format && !options.untyped_is_named;
  loaded.lossy = loaded.changed > 0;
  loaded.whole = !floating && layout.kind != Kind::extended;
  loaded.boolean = loaded.whole && layout.boolean;
  if (options.under_test && loaded.lossy && !floating) {
    source.refuse<Unreadable>(
        "it has {} that f64 cannot hold, and rounding them could hide their errors; to measure them all the "
        "same, save them as float64",
        layout.kind == Kind::extended ? "long doubles" : "integers");
  }
  return loaded;
}

Loaded read_whole(const Opened& opened, const Options& options) {
  Loaded loaded = read_values(*opened.source, opened.layout, options);
  opened.finish();
  loaded.notes = opened.notes;
  loaded.raw = opened.raw;
  return loaded;
}

Opened open_raw(std::shared_ptr<Source> source, Stored stored) {
  u64 size = source->left().value_or(0);
  if (!source->left()) {
    // A stream's length is known only at its end.
    const auto bytes = std::make_shared<const std::string>(source->rest(4ULL << 30));
    const auto pull = [bytes, at = size_t{0}](void* to, size_t count) mutable {
      const size_t got = bytes->copy(static_cast<char*>(to), count, at);
      at += got;
      return got;
    };
    size = bytes->size();
    source = std::make_shared<Source>(source->name(), pull, size);
  }
  const size_t bytes = element_bytes(stored.format);
  if (size % (stored.packed ? Packing(stored.format).bytes : bytes) != 0)
    source->refuse("its {} are not a whole number of {} values", counted(size, "byte"),
                   name_of(stored.format));
  Layout layout{.kind = Kind::unsigned_integer, .bytes = bytes, .shape = {size / bytes}};
  reinterpret(layout, stored, *source);
  Opened opened = opened_at(source, layout);
  opened.notes = {"read as raw little-endian values"};
  opened.raw = true;
  return opened;
}

std::string chosen_member(const Argument& argument, const std::vector<std::string>& names) {
  const std::string path = printable(argument.path);
  if (names.empty()) throw InputError("{}: it holds no arrays", path);
  if (!argument.member && names.size() == 1) return names[0];
  if (!argument.member) {
    throw InputError("{}: it holds {} arrays; name one, as in {}:{}. They are {}", path, names.size(), path,
                     printable(names[0]), printable(listed(names)));
  }
  if (std::ranges::find(names, *argument.member) != names.end()) return *argument.member;
  const std::vector<std::string> near = near_names(*argument.member, names);
  throw InputError("{}: it has no array {}; {} {}", path, in_quotes(*argument.member),
                   near.empty() ? "it has" : "the nearest names are",
                   printable(listed(near.empty() ? names : near)));
}

}  // namespace ulplab::read
