#include "lab/read/cells.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab::read {
namespace {

constexpr auto npos = std::string_view::npos;

bool has_unquoted(std::string_view text, char mark) {
  bool inside = false;
  return std::ranges::any_of(text, [&](char c) {
    inside ^= c == '"';
    return c == mark && !inside;
  });
}

}  // namespace

char delimiter_of(const Line* heading, std::span<const Line> rows, bool decimal_comma,
                  const Numbers& numbers) {
  rows = rows.last(std::min<size_t>(rows.size(), 50));
  const auto parts = [](const Line& line, char mark) { return has_unquoted(trimmed(line.text), mark); };
  const auto in_heading = [&](char mark) { return heading != nullptr && parts(*heading, mark); };
  const auto in_rows = [&](char mark) {
    // Tabs that never stand between two cells are only indentation.
    const bool between =
        in_heading(mark) || std::ranges::any_of(rows, [&](const Line& row) { return parts(row, mark); });
    return between &&
           2 * std::ranges::count_if(rows, [&](const Line& row) { return has_unquoted(row.text, mark); }) >=
               std::ssize(rows);
  };
  for (const char mark : std::string_view(decimal_comma ? ";\t" : ";\t,")) {
    if (!in_rows(mark)) continue;
    if (!decimal_comma && !in_heading(mark) && in_heading(',') && in_rows(',')) {
      numbers.refuse(heading->number,
                     "it has commas, and the rows also have {}; say which parts the cells with --delimiter",
                     mark == ';' ? "semicolons" : "tabs");
    }
    return mark;
  }
  return ' ';
}

std::vector<std::string_view> cells_of(const Line& line, char delimiter, const Numbers& numbers) {
  const std::string_view ends = delimiter == ' ' ? " \t" : std::string_view(&delimiter, 1);
  std::string_view rest = delimiter == ' ' ? trimmed(line.text) : line.text;
  std::vector<std::string_view> cells;
  while (true) {
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(delimiter == '\t' ? " " : " \t")));
    size_t close = 0;
    if (rest.starts_with('"')) {
      // Inside quotes, a quote is written twice.
      close = rest.find('"', 1);
      while (close != npos && rest.substr(close).starts_with("\"\"")) close = rest.find('"', close + 2);
      if (close == npos)
        numbers.refuse(line.number,
                       "a quote is not closed on this line; if it is part of a heading, pass over that with "
                       "--skip-lines N");
    }
    const size_t end = rest.find_first_of(ends, close);
    std::string_view cell = trimmed(rest.substr(0, end));
    if (cell.size() > 1 && (cell[0] == '"' || cell[0] == '\'') && cell.back() == cell[0])
      cell = trimmed(cell.substr(1, cell.size() - 2));
    cells.push_back(cell);
    if (end == npos) return cells;
    rest.remove_prefix(end + 1);
  }
}

size_t filled(std::span<const std::string_view> cells) {
  while (!cells.empty() && cells.back().empty()) cells = cells.first(cells.size() - 1);
  return cells.size();
}

std::string with_decimal_point(std::string_view cell) {
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  return text;
}

bool is_numeric(std::string_view cell) { return is_number(with_decimal_point(cell)); }

bool could_group_thousands(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const size_t at = cell.find(',');
  return at >= 1 && at <= 3 && cell.size() == at + 4 && cell[0] != '0' &&
         cell.find_first_not_of("0123456789.,") == npos;
}

std::vector<size_t> columns_called(std::span<const std::string_view> headings, std::string_view name) {
  std::vector<size_t> exact;
  std::vector<size_t> loose;
  for (size_t c = 0; c < headings.size(); ++c) {
    if (headings[c] == name) exact.push_back(c);
    if (lowercase(headings[c]) == lowercase(name)) loose.push_back(c);
  }
  return exact.empty() ? loose : exact;
}

bool labels_a_summary(std::string_view cell) {
  constexpr auto labels =
      std::to_array<std::string_view>({"total", "totals", "grand total", "sum", "mean", "average"});
  return std::ranges::count(labels, lowercase(cell.substr(0, cell.find(':')))) > 0;
}

bool stands_for_nothing(std::string_view cell) {
  constexpr auto marks =
      std::to_array<std::string_view>({"", "-", "--", "?", "\u2013", "\u2014", "\u221e", "-\u221e"});
  return std::ranges::count(marks, cell) > 0;
}

bool could_be_part_of_a_number(std::string_view cell) {
  const auto marks =
      std::ranges::count_if(cell, [](char c) { return c == '-' || c == '/' || c == '.' || c == ':'; });
  const bool date_or_time = marks >= 2 && cell.find_first_not_of("0123456789-/.:+TZ ") == npos;
  return !date_or_time && cell.find_first_of("0123456789") != npos;
}

bool is_bare_integer(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  return !cell.empty() && cell.find_first_not_of("0123456789") == npos;
}

bool counts_from_zero(std::span<const std::string_view> cells) {
  size_t expected = 0;
  return std::ranges::all_of(cells,
                             [&](std::string_view cell) { return cell == std::to_string(expected++); });
}

bool numbers_its_columns(std::span<const std::string_view> cells) {
  // pandas leaves the index unnamed, and counts the other columns from 0.
  const auto first = std::ranges::find_if(cells, is_numeric);
  if (first == cells.end() || first->size() > 4) return false;
  int expected = 0;
  std::from_chars(first->data(), first->data() + first->size(), expected);
  const bool pandas = cells[0].empty() && first == cells.begin() + 1 && expected == 0;
  const bool years =
      expected >= 1900 && expected <= 2100 && first != cells.begin() && cells.end() - first > 1;
  return (pandas || years) && std::all_of(first, cells.end(), [&](std::string_view cell) {
           return cell == std::to_string(expected++);
         });
}

}  // namespace ulplab::read
