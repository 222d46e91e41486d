// Names that users type: formats, and help when a name is unknown.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ulplab/detail/format.hpp"

namespace ulplab {

struct NamedFormat {
  std::string_view name;
  Format format;
};

inline constexpr auto all_formats = std::to_array<NamedFormat>({{"f64", f64},
                                                                {"f32", f32},
                                                                {"tf32", tf32},
                                                                {"f16", f16},
                                                                {"bf16", bf16},
                                                                {"e4m3", e4m3},
                                                                {"e5m2", e5m2},
                                                                {"e4m3fnuz", e4m3fnuz},
                                                                {"e5m2fnuz", e5m2fnuz},
                                                                {"e2m3", e2m3},
                                                                {"e3m2", e3m2},
                                                                {"e2m1", e2m1},
                                                                {"e8m0", e8m0}});

// Those in which functions can work. An array may be stored in any.
inline constexpr std::span<const NamedFormat> formats = std::span(all_formats).first(7);

inline bool is_working(Format format) {
  return std::ranges::count(formats, format, &NamedFormat::format) > 0;
}

std::string name_of(Format format);
Format format_named(std::string_view name, std::span<const NamedFormat> among = all_formats);

// How values are stored: "e2m1" has a code in each byte, and "e2m1x2" two.
struct Stored {
  Format format;
  bool packed = false;
};

std::string packed_name(Format format);
std::vector<std::string> stored_names();
Stored stored_named(std::string_view name);

// The few choices that are closest to a misspelt name, best first.
std::vector<std::string> near_names(std::string_view name, std::span<const std::string> choices);

// "a, b, c", cut short after `most` names.
std::string listed(std::span<const std::string> names, size_t most = 40);

// The position of `name` among `choices`, or an InputError that lists them.
size_t choose(std::string_view what, std::string_view name, std::span<const std::string> choices);

template <class Table>
std::vector<std::string> names_of(const Table& table) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& entry : table) names.emplace_back(entry.name);
  return names;
}

// The member of a table whose `name` this is.
template <class Table>
const auto& choose_from(std::string_view what, std::string_view name, const Table& table) {
  return table[choose(what, name, names_of(table))];
}

// Each that is named, once, or all if none is.
template <class Table>
auto choose_each(std::string_view what, const std::vector<std::string>& names, const Table& table) {
  std::vector chosen(table.begin(), names.empty() ? table.end() : table.begin());
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (std::find(names.begin(), name, *name) == name) chosen.push_back(choose_from(what, *name, table));
  }
  return chosen;
}

}  // namespace ulplab
