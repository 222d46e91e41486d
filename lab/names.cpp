#include "lab/names.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include <fmt/ranges.h>

#include "lab/failure.hpp"
#include "lab/text.hpp"

namespace ulplab {
namespace {

// Edits that turn one word into the other, a swap of neighbours being one edit.
size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    std::swap(older, previous);
    std::swap(previous, row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({row[j - 1] + 1, previous[j] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string name_of(Format format) {
  return std::string(std::ranges::find(all_formats, format, &NamedFormat::format)->name);
}

Format format_named(std::string_view name, std::span<const NamedFormat> among) {
  return choose_from("format", name, among).format;
}

std::string packed_name(Format format) { return name_of(format) + (format.bits() == 4 ? "x2" : "x4"); }

std::vector<std::string> stored_names() {
  std::vector<std::string> names = names_of(all_formats);
  for (const NamedFormat& named : all_formats) {
    if (named.format.bits() < 8) names.push_back(packed_name(named.format));
  }
  return names;
}

Stored stored_named(std::string_view name) {
  const bool packed = choose("format", name, stored_names()) >= all_formats.size();
  return {format_named(packed ? name.substr(0, name.find('x')) : name), packed};
}

std::vector<std::string> near_names(std::string_view name, std::span<const std::string> choices) {
  const std::string wanted = lowercase(name.substr(0, 200));
  std::vector<std::pair<size_t, std::string>> ranked;
  for (const std::string& choice : choices) {
    const std::string candidate = lowercase(choice);
    const size_t distance = edit_distance(wanted, candidate);
    if (distance <= 1 + (wanted.size() / 4) ||
        (wanted.size() > 2 && candidate.find(wanted) != std::string::npos)) {
      ranked.emplace_back(distance, choice);
    }
  }
  std::ranges::sort(ranked);
  std::vector<std::string> names;
  for (auto& [distance, choice] : ranked) {
    if (names.size() < 5 && std::ranges::find(names, choice) == names.end())
      names.push_back(std::move(choice));
  }
  return names;
}

std::string listed(std::span<const std::string> names, size_t most) {
  const std::string head = fmt::format("{}", fmt::join(names.first(std::min(most, names.size())), ", "));
  return names.size() > most ? fmt::format("{} and {} more", head, names.size() - most) : head;
}

size_t choose(std::string_view what, std::string_view name, std::span<const std::string> choices) {
  const auto found = std::ranges::find(choices, name);
  if (found == choices.end())
    throw InputError("unknown {} {}; the choices are {}", what, in_quotes(name), listed(choices, 64));
  return found - choices.begin();
}

}  // namespace ulplab
