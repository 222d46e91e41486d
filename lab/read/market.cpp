#include "lab/read/market.hpp"

#include <algorithm>
#include <charconv>

#include "lab/names.hpp"
#include "lab/text.hpp"
#include "ulplab/detail/exact_sum.hpp"

namespace ulplab::read {
namespace {

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = trimmed(text); !text.empty(); text = trimmed(text.substr(words.back().size())))
    words.push_back(text.substr(0, text.find_first_of(" \t")));
  return words;
}

struct Banner {
  bool coordinate;
  bool pattern;
  int mirror;  // What an entry is multiplied by across the diagonal; 0 in a general matrix.
};

Banner parse_banner(const Line& line, const Numbers& numbers) {
  const std::string text = lowercase(line.text);
  const auto words = words_of(text);
  if (words.size() != 5)
    numbers.refuse(line.number,
                   "the banner needs five words, as in '%%MatrixMarket matrix coordinate real general'");
  if (words[3] == "complex")
    numbers.refuse(line.number, "the matrix is complex, and only real ones can be read");
  const auto position = [&](size_t word, const std::vector<std::string>& choices) {
    const auto found = std::ranges::find(choices, words[word]);
    if (found == choices.end())
      numbers.refuse(line.number, "the banner has {} where it needs one of: {}", in_quotes(words[word]),
                     listed(choices));
    return found - choices.begin();
  };
  position(1, {"matrix"});
  const Banner banner{
      position(2, {"coordinate", "array"}) == 0,
      position(3, {"pattern", "real", "integer", "unsigned-integer", "double"}) == 0,
      std::array{0, 1, -1, 1}[position(4, {"general", "symmetric", "skew-symmetric", "hermitian"})]};
  if (banner.pattern && !banner.coordinate)
    numbers.refuse(line.number, "a pattern needs the coordinate layout");
  return banner;
}

struct Entry {
  u64 row;
  u64 column;
  size_t order;  // Of its value among the numbers, and of its line among the entries'.
};

class Market {
 public:
  Market(const Line& banner, std::span<const Line> lines, Numbers& numbers)
      : numbers_(&numbers), banner_(parse_banner(banner, numbers)) {
    if (lines.empty()) numbers.refuse(banner.number, "no line with the matrix's size follows the banner");
    size_ = lines[0];
    lines_ = lines.subspan(1);
    const auto words = cells(size_, banner_.coordinate ? 3 : 2,
                             banner_.coordinate ? "rows, columns and entries" : "rows and columns");
    rows_ = whole(size_, words[0]);
    columns_ = whole(size_, words[1]);
    if (banner_.mirror != 0 && rows_ != columns_)
      numbers.refuse(size_.number, "a symmetric matrix must be square, and this is {} by {}", rows_,
                     columns_);
    if (static_cast<__uint128_t>(rows_) * columns_ > array_limit) {
      numbers.refuse(size_.number,
                     "a dense {} by {} matrix is too large: the limit is 2^36 values, and memory",
                     grouped(rows_), grouped(columns_));
    }
    promised_ = banner_.mirror == 0 ? rows_ * columns_ : rows_ * (rows_ + banner_.mirror) / 2;
    if (banner_.coordinate) promised_ = whole(size_, words[2]);
  }

  [[nodiscard]] std::vector<u64> shape() const { return {rows_, columns_}; }

  Loaded read() {
    if (!banner_.coordinate && !lines_.empty()) cells(lines_[0], 1, "one value");
    if (lines_.size() != promised_) {
      numbers_->refuse(size_.number, "it promises {}, and the file has too {}: {}",
                       counted(promised_, "value"),
                       lines_.size() < promised_ ? "few entries" : "many entries", grouped(lines_.size()));
    }
    std::vector<Entry> entries = banner_.coordinate ? listed_entries() : dense_entries();
    Loaded loaded = numbers_->finish(shape(), {});
    const Array values = std::exchange(loaded.array, Array(loaded.array.format(), rows_ * columns_));
    std::ranges::fill(loaded.array.bytes(), std::byte{0});
    std::ranges::stable_sort(entries, {}, [&](const Entry& entry) { return place(entry); });
    u64 repeats = 0;
    for (auto first = entries.begin(); first != entries.end();) {
      const auto last = std::find_if(first, entries.end(),
                                     [&](const Entry& entry) { return place(entry) != place(*first); });
      store(loaded.array, *first, total({first, last}, values));
      repeats += last - first - 1;
      first = last;
    }
    if (repeats > 0)
      loaded.notes.push_back(fmt::format("summed {} of positions given before", counted(repeats, "repeat")));
    return loaded;
  }

 private:
  std::vector<std::string_view> cells(const Line& line, size_t count, const char* meaning) const {
    auto words = words_of(line.text.substr(0, line.text.find('%')));
    if (words.size() != count)
      numbers_->refuse(line.number, "{} should hold {}{}", in_quotes(line.text), meaning,
                       count > 1 ? ", parted by spaces" : "");
    return words;
  }

  [[nodiscard]] u64 whole(const Line& line, std::string_view word) const {
    u64 value = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
    if (error != std::errc() || end != word.end())
      numbers_->refuse(line.number, "{} is not a count or an index", in_quotes(word));
    return value;
  }

  void add_value(const Line& line, std::string_view word) {
    if (!numbers_->add(word)) numbers_->refuse_word(line.number, word);
    numbers_->check_last(line.number, word);
  }

  std::vector<Entry> listed_entries() {
    std::vector<Entry> entries;
    for (const Line& line : lines_) {
      const auto words = banner_.pattern ? cells(line, 2, "a row and a column")
                                         : cells(line, 3, "a row, a column and a value");
      const u64 row = whole(line, words[0]);
      const u64 column = whole(line, words[1]);
      if (row - 1 >= rows_ || column - 1 >= columns_) {
        numbers_->refuse(line.number,
                         "the index ({}, {}) is out of range: the matrix is {} by {}, and indices start at 1",
                         row, column, rows_, columns_);
      }
      add_value(line, banner_.pattern ? "1" : words[2]);
      entries.push_back({row - 1, column - 1, entries.size()});
    }
    return entries;
  }

  // By columns, and only the lower triangle of a matrix that has a mirror.
  std::vector<Entry> dense_entries() {
    std::vector<Entry> entries;
    for (u64 column = 0; entries.size() < promised_; ++column) {
      for (u64 row = banner_.mirror == 0 ? 0 : column + static_cast<u64>(banner_.mirror < 0); row < rows_;
           ++row) {
        const Line& line = lines_[entries.size()];
        add_value(line, cells(line, 1, "one value")[0]);
        entries.push_back({row, column, entries.size()});
      }
    }
    return entries;
  }

  // An entry and its mirror image have one place.
  [[nodiscard]] std::pair<u64, u64> place(const Entry& entry) const {
    return banner_.mirror != 0 && entry.row < entry.column ? std::pair(entry.column, entry.row)
                                                           : std::pair(entry.row, entry.column);
  }

  // Exact until one rounding, so the order of the lines does not matter.
  [[nodiscard]] double total(std::span<const Entry> same, const Array& values) const {
    if (same.size() == 1) return values[same[0].order];
    ExactSum sum;
    for (const Entry& entry : same) {
      if (entry.row != same[0].row) {
        numbers_->refuse(lines_[entry.order].number,
                         "line {} gave this entry's mirror image; a symmetric file lists one triangle, so "
                         "remove the other or call the matrix general",
                         lines_[same[0].order].number);
      }
      sum.add(values[entry.order]);
    }
    return sum.rounded(values.format());
  }

  void store(Array& matrix, const Entry& entry, double value) const {
    if (banner_.mirror < 0 && entry.row == entry.column && value != 0)
      numbers_->refuse(lines_[entry.order].number, "the diagonal of a skew-symmetric matrix must be zero");
    if (banner_.mirror != 0) matrix.set((entry.column * columns_) + entry.row, banner_.mirror * value);
    matrix.set((entry.row * columns_) + entry.column, value);
  }

  Numbers* numbers_;
  Banner banner_;
  Line size_{};
  std::span<const Line> lines_;
  u64 rows_ = 0;
  u64 columns_ = 0;
  u64 promised_ = 0;
};

}  // namespace

bool is_market_banner(std::string_view line) {
  line = trimmed(line);
  return line.starts_with('%') &&
         lowercase(trimmed(line.substr(std::min(line.size(), line.find_first_not_of('%')))).substr(0, 12)) ==
             "matrixmarket";
}

Loaded read_market(const Line& banner, std::span<const Line> lines, Numbers& numbers,
                   const Argument& argument, const Options& options) {
  if (!lines.empty() && lines[0].number < banner.number) {
    numbers.refuse(lines[0].number,
                   "text comes before the Matrix Market banner; pass over it with --skip-lines {}",
                   banner.number - 1);
  }
  if (argument.member)
    numbers.refuse(banner.number, "it holds one matrix, so it has no {}", in_quotes(*argument.member));
  Market market(banner, lines, numbers);
  if (options.check_shape) options.check_shape(market.shape());
  return market.read();
}

}  // namespace ulplab::read
