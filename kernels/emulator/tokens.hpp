// PTX as words and punctuation, without its comments and its debugging lines.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace ulplab::emulator {

std::vector<std::string_view> tokens_of(std::string_view text);

// A place in some tokens. Past their end it throws NoBits.
class Cursor {
 public:
  explicit Cursor(std::span<const std::string_view> tokens = {}) : rest_(tokens) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] std::string_view peek(size_t ahead = 0) const {
    return ahead < rest_.size() ? rest_[ahead] : "";
  }
  std::string_view next();
  bool accept(std::string_view token);
  void expect(std::string_view token);

  // What lies before the bracket that closes one just read. It moves past that.
  Cursor inside();

  // The same, up to the next semicolon.
  Cursor statement();

 private:
  Cursor take(size_t count);

  std::span<const std::string_view> rest_;
};

}  // namespace ulplab::emulator
