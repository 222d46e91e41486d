#include "lab/text.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ulplab {

std::string lowercase(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::string printable(std::string_view text, std::string_view kept) {
  // fmt's debug form knows Unicode, and also escapes the quotes and backslashes that should stay.
  const std::string plain = fmt::format("\"\\{}", kept);
  std::string shown;
  while (!text.empty()) {
    const size_t end = std::min(text.size(), text.find_first_of(plain));
    // Without the blanks, fmt 9 drops the bytes that follow a broken sequence at the very end.
    const std::string escaped = fmt::format("{:?}", fmt::format("{}    ", text.substr(0, end)));
    shown.append(escaped, 1, escaped.size() - 6).append(text.substr(end, 1));
    text.remove_prefix(std::min(text.size(), end + 1));
  }
  return shown;
}

std::string in_quotes(std::string_view text) {
  constexpr size_t most = 60;
  return fmt::format("'{}{}'", printable(text.substr(0, most)), text.size() > most ? "..." : "");
}

std::string shortened(std::string text, size_t most) {
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  if (text.size() > most) text.replace(most / 2, text.size() - most + 3, "...");
  return printable(text);
}

std::string shell_word(std::string_view text) {
  const auto plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_+-=.,:/@").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  if (printable(text) != text) {
    // Only this kind of quotation can spell a line break.
    std::string escaped;
    for (const unsigned char c : text) {
      const bool safe = std::isprint(c) != 0 && c != '\'' && c != '\\';
      escaped += safe ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
    }
    return "$'" + escaped + "'";
  }
  return fmt::format("'{}'", fmt::join(split(text, '\''), "'\\''"));
}

std::string grouped(u64 count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string counted(u64 count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::vector<std::string> items_of(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    for (const std::string_view item : split(list, ',')) items.emplace_back(trimmed(item));
  }
  return items;
}

}  // namespace ulplab
