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

void reinterpret(Layout& layout, Format stored, const Source& source) {
  if (layout.bytes != element_bytes(stored)) {
    source.refuse<Unreadable>(
        "its values take {} each, so they are not {}; to round them to it, use --format {}",
        counted(layout.bytes, "byte"), name_of(stored), name_of(stored));
  }
  if (layout.kind == Kind::floating && layout.format != (stored == tf32 ? f32 : stored)) {
    source.refuse<Unreadable>("it says that its values are {}, not {}; to round them, use --format {}",
                              name_of(layout.format), name_of(stored), name_of(stored));
  }
  layout.kind = Kind::floating;
  layout.format = stored;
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

Opened open_raw(std::shared_ptr<Source> source, Format stored) {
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
  if (size % element_bytes(stored) != 0)
    source->refuse("its {} are not a whole number of {} values", counted(size, "byte"), name_of(stored));
  return {source,
          {.bytes = element_bytes(stored), .format = stored, .shape = {size / element_bytes(stored)}},
          {"read as raw little-endian values"},
          true};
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
