// Numbers in rows and columns, under any headings. Whatever could be read in two ways is refused.
#include <algorithm>
#include <charconv>

#include "lab/names.hpp"
#include "lab/read/cells.hpp"
#include "lab/text.hpp"

namespace ulplab::read {
namespace {

using Cells = std::vector<std::string_view>;

// What pandas and R write above a matrix with labelled rows: an empty corner, then names or 0, 1, 2, ...
bool is_frame_heading(const Cells& found) {
  size_t names = 0;
  size_t numbered = 0;
  for (size_t c = 1; c < found.size(); ++c) {
    names += static_cast<size_t>(!found[c].empty() && !is_numeric(found[c]));
    numbered += static_cast<size_t>(found[c] == std::to_string(c - 1));
  }
  return found.size() > 2 && found[0].empty() && std::max(names, numbered) == found.size() - 1;
}

class TableReader {
 public:
  TableReader(std::span<const Line> lines, std::optional<Line> caption, Numbers& numbers,
              const Argument& argument, const Options& options)
      : numbers_(&numbers), argument_(&argument), options_(&options), caption_(caption) {
    const size_t first = std::ranges::find_if(lines, holds_numbers, &Line::text) - lines.begin();
    delimiter_ = options.delimiter ? *options.delimiter
                                   : delimiter_of(first > 0 ? &lines[first - 1] : nullptr,
                                                  lines.subspan(first), options.decimal_comma, numbers);
    // A heading that the user names may hold numbers, as in "id,Run 2".
    const bool named = column_name() && !columns_called(cells(lines[first]), *column_name()).empty();
    const bool framed = options.whole_table && !argument.member && is_frame_heading(cells(lines[0]));
    headings_ = lines.first(std::max<size_t>(first + (named ? 1 : 0), framed ? 1 : 0));
    labelled_ = framed;
    rows_ = lines.subspan(headings_.size());
    if (rows_.empty()) numbers.refuse(lines.back().number, "no numbers follow the heading");
    last_ = cells(rows_.back());
    const bool unsettled = !options.skip_lines && !argument.pasted && headings_.empty();
    counts_columns_ = unsettled && rows_.size() > 1 && counts_from_zero(cells(rows_[0]));
    if (unsettled && (numbers_its_columns(cells(rows_[0])) || (counts_columns_ && has_float_column()))) {
      // --skip-lines would also take a row from a command's other files, and would leave pandas' index as
      // data.
      const bool skippable = !options.whole_table && argument.member != "all";
      numbers.refuse(
          rows_[0].number, "it looks like a heading; {}, or keep it with --skip-lines 0",
          skippable ? fmt::format("pass over it, in each text file, with --skip-lines {}", rows_[0].number)
                    : "save the file without it (in pandas, with header=False and index=False)");
    }
    if (!options.skip_footer && rows_.size() > 1 && std::ranges::any_of(last_, labels_a_summary)) {
      numbers.refuse(rows_.back().number,
                     "it looks like a summary of the rows above; leave it out with --skip-footer 1, or keep "
                     "it with --skip-footer 0");
    }
  }

  Loaded read() {
    std::vector<std::string> notes;
    const std::optional<size_t> column = chosen_column();
    // A row whose number is missing holds none, and must not pass for a heading.
    while (column && !headings_.empty() && lacks_value(cells(headings_.back()), *column)) {
      rows_ = {&headings_.back(), rows_.size() + 1};
      headings_ = headings_.first(headings_.size() - 1);
    }
    if (!headings_.empty()) {
      notes.push_back(fmt::format("passed over {} of headings, down to line {}: {}",
                                  counted(headings_.size(), "line"), headings_.back().number,
                                  in_quotes(trimmed(headings_.back().text))));
    }
    if (counts_columns_) {
      notes.push_back(
          fmt::format("read line {}, {}, as data; if it is pandas' heading, save the file with header=False",
                      rows_[0].number, in_quotes(trimmed(rows_[0].text))));
    }
    if (const size_t gaps = rows_.back().number - rows_.front().number + 1 - rows_.size(); gaps > 0) {
      notes.push_back(fmt::format("passed over {} among the rows", counted(gaps, "blank or comment line")));
    }
    bool rectangular = true;
    for (const Line& row : rows_) {
      const Cells found = cells(row);
      rectangular &= filled(found) == filled(last_);
      if (column) {
        take(row, *column < found.size() ? found[*column] : "");
      } else {
        for (size_t c = labelled_ ? 1 : 0; c < std::max(filled(found), std::min(found.size(), filled(last_)));
             ++c)
          take(row, found[c]);
      }
    }
    settle_commas();
    if (labelled_)
      notes.emplace_back("passed over the first column, which has no heading, as the rows' labels");
    if (empties_ > 0) notes.push_back("passed over " + counted(empties_, "empty cell"));
    if (column && filled(last_) > 1) notes.push_back(fmt::format("read column {}", *column + 1));
    const bool matrix = !column && rectangular && empties_ == 0 && rows_.size() > 1;
    return numbers_->finish(
        matrix ? std::optional(std::vector<u64>{rows_.size(), filled(last_) - (labelled_ ? 1 : 0)})
               : std::nullopt,
        notes);
  }

 private:
  [[nodiscard]] Cells cells(const Line& line) const { return cells_of(line, delimiter_, *numbers_); }

  [[nodiscard]] std::optional<std::string_view> column_name() const {
    const std::optional<std::string>& member = argument_->member;
    if (!member || member->find_first_not_of("0123456789") == std::string::npos) return std::nullopt;
    return *member;
  }

  [[nodiscard]] bool aligned(const Cells& found) const {
    return found.size() == last_.size() || filled(found) == filled(last_);
  }

  [[nodiscard]] bool lacks_value(const Cells& found, size_t column) const {
    return found.size() == last_.size() && column < found.size() && stands_for_nothing(found[column]);
  }

  // Whether, below the first row, some column never spells a number as a bare integer. Whatever wrote that
  // column would not have written the first row's integer as data.
  [[nodiscard]] bool has_float_column() const {
    std::vector<bool> floats(cells(rows_[0]).size(), true);
    for (const Line& row : rows_.subspan(1)) {
      const Cells found = cells(row);
      for (size_t c = 0; c < std::min(found.size(), floats.size()); ++c)
        floats[c] = floats[c] && !is_bare_integer(found[c]);
      if (std::ranges::count(floats, true) == 0) return false;
    }
    return true;
  }

  // If the rows end with a block that is all alike, how to start there. A line of nothing but numbers may be
  // data, or say how to read the rest, so skipping it is never advised.
  [[nodiscard]] std::string advice_to_skip(const Line& faulty) const {
    const auto alike = [&](const Line& row) {
      const Cells found = cells(row);
      return aligned(found) &&
             std::ranges::equal(std::span(found).first(filled(found)), std::span(last_).first(filled(last_)),
                                {}, is_numeric, is_numeric);
    };
    size_t start = rows_.size() - 1;
    while (start > 0 && alike(rows_[start - 1])) --start;
    if (rows_[start].number <= faulty.number || faulty.number != rows_[0].number) return "";
    const auto bare = [&](const Line& row) {
      const Cells found = cells(row);
      return std::ranges::all_of(std::span(found).first(filled(found)), is_numeric);
    };
    if (std::ranges::any_of(rows_.first(start), bare)) return "";
    if (options_->whole_table && rows_.size() - start < filled(last_)) return "";
    return fmt::format(
        "; if the data starts on line {}, give --skip-lines {}, which applies to each text file",
        rows_[start].number, rows_[start].number - 1);
  }

  [[nodiscard]] std::string advice_on_commas() const {
    return delimiter_ == ',' && last_.size() <= 2 ? "; if the commas are decimal marks, give --decimal-comma"
                                                  : "";
  }

  // Which columns hold any number. Rows of other lengths would put values in the wrong column.
  [[nodiscard]] std::vector<size_t> numeric_columns() const {
    std::vector<bool> numeric;
    for (const Line& row : rows_) {
      const Cells found = cells(row);
      if (!aligned(found)) {
        if (std::ranges::count(found, "...") > 0) numbers_->refuse_word(row.number, "...");
        numbers_->refuse(row.number, "it has {}, and line {} has {}{}{}{}", counted(filled(found), "cell"),
                         rows_.back().number, filled(last_), advice_to_skip(row), advice_on_commas(),
                         options_->whole_table ? "" : "; to take every number, add :all to the name");
      }
      numeric.resize(std::max(numeric.size(), found.size()));
      for (size_t c = 0; c < found.size(); ++c) numeric[c] = numeric[c] || is_numeric(found[c]);
    }
    std::vector<size_t> columns;
    for (size_t c = 0; c < numeric.size(); ++c) {
      if (numeric[c]) columns.push_back(c);
    }
    return columns;
  }

  [[nodiscard]] std::optional<size_t> named_column(std::string_view name) const {
    std::vector<std::string> known;
    // numpy.savetxt writes its header as a comment, parted in whatever way the user typed.
    const bool captioned = headings_.empty() && caption_;
    for (const Line& heading : captioned ? std::span(&*caption_, 1) : headings_) {
      const Cells found =
          captioned ? cells_of(heading, delimiter_of(nullptr, {&heading, 1}, false, *numbers_), *numbers_)
                    : cells(heading);
      const std::vector<size_t> columns = columns_called(found, name);
      const size_t matches = columns.size();
      if (matches > 1)
        numbers_->refuse(heading.number, "{} columns are called {}; give the column's number", matches,
                         in_quotes(name));
      if (matches == 1 && !aligned(found)) {
        numbers_->refuse(heading.number, "it has {}, and the rows have {}; give the column's number",
                         counted(filled(found), "heading"), counted(filled(last_), "cell"));
      }
      if (matches == 1) return columns[0];
      if (!captioned || aligned(found)) known.assign(found.begin(), found.end());
    }
    if (name == "all") return std::nullopt;
    numbers_->refuse(headings_.empty() ? rows_[0].number : headings_.back().number,
                     "no column is called {}; {}", in_quotes(name),
                     known.empty() ? "there is no heading above this line, so give the column's number, or "
                                     "--skip-lines N to reach the heading"
                                   : "the headings are " + printable(listed(known)));
  }

  // Unless a heading vouches for the other columns, digits in them may be the rest of a number.
  [[nodiscard]] size_t lone_column(size_t column) const {
    if (filled(last_) == 1 ||
        (!headings_.empty() && filled(cells(headings_.back())) == filled(last_) && delimiter_ != ' '))
      return column;
    for (const Line& row : rows_) {
      const Cells found = cells(row);
      for (size_t c = 0; c < found.size(); ++c) {
        if (c == column || !could_be_part_of_a_number(found[c])) continue;
        numbers_->refuse(row.number,
                         "{} may be a label or part of a number; save the numbers without units and "
                         "thousands separators, or choose a column, as in {}:{}",
                         in_quotes(found[c]), printable(argument_->path), column + 1);
      }
    }
    return column;
  }

  // Nothing: every cell, row by row.
  [[nodiscard]] std::optional<size_t> chosen_column() const {
    if (options_->whole_table && !argument_->member) static_cast<void>(numeric_columns());
    if (argument_->pasted || (options_->whole_table && !argument_->member)) return std::nullopt;
    std::optional<size_t> column;
    if (const auto name = column_name()) {
      column = named_column(*name);
      if (!column) return column;
    }
    const std::vector<size_t> numeric = numeric_columns();
    if (column) return column;
    if (const std::optional<std::string>& member = argument_->member) {
      size_t number = 0;
      std::from_chars(member->data(), member->data() + member->size(), number);
      if (number == 0 || number > last_.size())
        numbers_->refuse(rows_[0].number, "there is no column {}; they are numbered from 1 to {}",
                         in_quotes(*member), last_.size());
      return number - 1;
    }
    if (numeric.empty()) return 0;
    if (numeric.size() == 1) return lone_column(numeric[0]);
    // One row on its own is a list, unless it is something like 1,5.
    const bool one_number = delimiter_ == ',' && is_numeric(trimmed(rows_[0].text));
    if (rows_.size() == 1 && (headings_.empty() || !aligned(cells(headings_.back()))) && !one_number)
      return std::nullopt;
    const Cells names = headings_.empty() ? Cells() : cells(headings_.back());
    const std::string example = aligned(names) && !names[numeric.back()].empty()
                                    ? printable(names[numeric.back()])
                                    : std::to_string(numeric.back() + 1);
    const std::string path = printable(argument_->path);
    numbers_->refuse(rows_[0].number,
                     "{} columns hold numbers; choose one by its heading or number, as in {}:{}, or take "
                     "them all with {}:all{}{}",
                     numeric.size(), path, example, path, advice_on_commas(), advice_to_skip(rows_[0]));
  }

  void take(const Line& row, std::string_view cell) {
    if (cell.empty()) {
      if (options_->whole_table)
        numbers_->refuse(row.number, "a cell is empty; a matrix needs its zeros written out");
      if (!options_->skip_empty)
        numbers_->refuse(row.number, "a cell is empty; to leave out the empty cells, give --skip-empty");
      ++empties_;
      return;
    }
    if (!numbers_->add(with_decimal_point(cell))) {
      numbers_->refuse_word(
          row.number, cell,
          cell.find(',') != std::string_view::npos && cell.find('.') != std::string_view::npos
              ? "; save the file without thousands separators"
              : advice_to_skip(row));
    }
    numbers_->check_last(row.number, cell);
    if (cell.find('.') != std::string_view::npos && !point_) point_ = {row.number, cell};
    if (cell.find(',') == std::string_view::npos) return;
    if (!comma_) comma_ = {row.number, cell};
    // Where blanks part the cells, a comma outside quotes might part two numbers.
    const bool in_one_cell = delimiter_ != ' ' || row.text.find('"') != std::string_view::npos;
    comma_is_decimal_ |= in_one_cell && !could_group_thousands(cell);
  }

  void settle_commas() const {
    if (point_ && (comma_ || options_->decimal_comma)) {
      numbers_->refuse(point_->number, "{} has a point where {}; save the file without thousands separators",
                       in_quotes(point_->text),
                       comma_
                           ? fmt::format("{} on line {} has a comma", in_quotes(comma_->text), comma_->number)
                           : "--decimal-comma expects a comma");
    }
    if (comma_ && !comma_is_decimal_ && delimiter_ != ';' && !options_->decimal_comma) {
      numbers_->refuse(comma_->number,
                       "the comma in {} may mark decimals or thousands, or part two numbers; if it marks "
                       "decimals, give --decimal-comma",
                       in_quotes(comma_->text));
    }
  }

  Numbers* numbers_;
  const Argument* argument_;
  const Options* options_;
  std::optional<Line> caption_;
  char delimiter_;
  std::span<const Line> headings_;
  std::span<const Line> rows_;
  Cells last_;
  bool labelled_ = false;
  bool counts_columns_ = false;  // The first row is 0, 1, 2, ...
  u64 empties_ = 0;
  std::optional<Line> point_;  // The first cell with a point, and with a comma.
  std::optional<Line> comma_;
  bool comma_is_decimal_ = false;
};

}  // namespace

Loaded read_table(std::span<const Line> lines, std::optional<Line> caption, Numbers& numbers,
                  const Argument& argument, const Options& options) {
  return TableReader(lines, caption, numbers, argument, options).read();
}

}  // namespace ulplab::read
