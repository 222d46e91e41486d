// Lists as Python, NumPy, PyTorch and MATLAB print them: [1, 2], [[1. 2.] [3. 4.]], tensor([1., 2.]).
#include <algorithm>
#include <array>

#include "lab/number_text.hpp"
#include "lab/read/text.hpp"
#include "lab/text.hpp"

namespace ulplab::read {
namespace {

constexpr size_t depth_limit = 64;

// The length of a call's opening, such as "np.array(" or "np.float32(", or 0.
size_t call_opening(std::string_view text) {
  const std::string_view head = text.substr(0, 20);
  const std::string_view name = head.substr(0, head.find_first_of("( ,"));
  const std::string_view last = name.substr(name.find('.') + 1);
  const bool known =
      last == "array" || last == "tensor" || last.starts_with("float") || last.starts_with("int");
  return known && head.substr(name.size()).starts_with('(') ? name.size() + 1 : 0;
}

class Parser {
 public:
  explicit Parser(Numbers& numbers) : numbers_(&numbers) {}

  void take(const Line& line) {
    line_ = line.number;
    for (std::string_view rest = trimmed(line.text); !rest.empty();) rest = trimmed(rest.substr(token(rest)));
  }

  Loaded finish() {
    if (!open_.empty() || calls_ > 0)
      numbers_->refuse(line_, "a bracket is not closed; the text may be cut short");
    // MATLAB parts its rows with semicolons.
    if (shape_.size() == 1 && row_length_ > 0 && !ragged_ && shape_[0] - row_start_ <= row_length_)
      shape_ = {shape_[0] / row_length_, row_length_};
    // Several lists in a row, or rows of several lengths, are taken flat.
    u64 count = 1;
    for (const u64 extent : shape_) count *= extent;
    return numbers_->finish(count == numbers_->size() ? std::optional(shape_) : std::nullopt, {});
  }

 private:
  // Returns the length of what it took.
  size_t token(std::string_view rest) {
    const char c = rest[0];
    const bool after_item = std::exchange(after_item_, true);
    if (c == '[') {
      open_list();
    } else if (c == ']') {
      close_list();
    } else if (c == ')') {
      if (calls_-- == 0) numbers_->refuse(line_, "a ')' closes nothing");
    } else if (c == ',' || c == ';') {
      if (!after_item && !open_.empty()) numbers_->refuse(line_, "a value is missing before a '{}'", c);
      after_item_ = false;
      if (c == ';' && open_.size() == 1) end_row();
    } else if (const size_t length = call_opening(rest)) {
      ++calls_;
      return length;
    } else {
      return word(rest);
    }
    return 1;
  }

  size_t word(std::string_view rest) {
    std::string_view text = rest.substr(0, rest.find_first_of(" \t,;[])"));
    // dtype=float32, device='cuda:0', grad_fn=<SumBackward0> and shape=(2, 3) describe the array.
    if (calls_ > 0 && open_.empty() && text.find('=') != std::string_view::npos) {
      return text.find("=(") == std::string_view::npos ? text.size()
                                                       : std::min(rest.size() - 1, rest.find(')')) + 1;
    }
    const size_t length = text.size();
    if (length > 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0])
      text = text.substr(1, length - 2);
    if (open_.empty() && calls_ == 0)
      numbers_->refuse(line_, "{} stands outside the brackets", in_quotes(text));
    if (!numbers_->add(text)) numbers_->refuse_word(line_, text);
    numbers_->check_last(line_, text);
    if (!open_.empty()) ++open_.back();
    return length;
  }

  void end_row() {
    const u64 length = open_[0] - std::exchange(row_start_, open_[0]);
    ragged_ |= row_length_ > 0 && length != row_length_;
    row_length_ = length;
  }

  void open_list() {
    if (open_.size() == depth_limit)
      numbers_->refuse(line_, "brackets nest deeper than the limit of {}", depth_limit);
    if (!open_.empty()) ++open_.back();
    open_.push_back(0);
    after_item_ = false;
  }

  void close_list() {
    if (open_.empty()) numbers_->refuse(line_, "a ']' closes nothing");
    if (shape_.size() < open_.size()) shape_.resize(open_.size(), unseen);
    u64& extent = shape_[open_.size() - 1];
    if (extent != unseen && extent != open_.back() && open_.size() > 1) {
      numbers_->refuse(line_, "this row has {}, and the one before has {}", counted(open_.back(), "value"),
                       extent);
    }
    extent = open_.back();
    open_.pop_back();
  }

  static constexpr u64 unseen = ~0ULL;

  Numbers* numbers_;
  size_t line_ = 0;
  std::vector<u64> open_;  // The items so far in each open list.
  std::vector<u64> shape_;
  size_t calls_ = 0;
  bool after_item_ = false;
  u64 row_start_ = 0;
  u64 row_length_ = 0;
  bool ragged_ = false;
};

}  // namespace

bool opens_brackets(std::string_view text) {
  text = trimmed(text);
  if (call_opening(text) > 0) return true;
  // A heading such as [mV] is no list.
  const std::string_view inside = text.substr(std::min(text.size(), text.find_first_not_of("[ \t")));
  return text.starts_with('[') && (inside.empty() || inside[0] == ']' || holds_numbers(inside) ||
                                   is_boolean(inside.substr(0, inside.find_first_of(", ]"))));
}

Loaded read_brackets(std::span<const Line> lines, Numbers& numbers) {
  Parser parser(numbers);
  for (const Line& line : lines) parser.take(line);
  return parser.finish();
}

}  // namespace ulplab::read
