#include "lab/read/cells.hpp"

#include <algorithm>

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

char delimiter_of(std::span<const Line> lines, bool decimal_comma) {
  lines = lines.last(std::min<size_t>(lines.size(), 50));
  for (const char mark : std::string_view(decimal_comma ? ";\t" : ";\t,")) {
    // Tabs around every value are only indentation.
    const auto parts = [&](const Line& line) { return has_unquoted(trimmed(line.text), mark); };
    if (2 * std::ranges::count_if(lines, parts) >= std::ssize(lines)) return mark;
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

}  // namespace ulplab::read
