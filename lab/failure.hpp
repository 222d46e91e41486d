// The two ways in which a run can fail to produce a record.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/format.h>

namespace ulplab {

// A message as each kind of caller spells its parameters: --format f64, or format="f64".
struct Worded {
  std::string as_flags;
  std::string as_keywords;
};

// The text is our own, and names a parameter in backquotes, as `max_ulp` or `format=f64`.
Worded worded(std::string_view text);

template <class T>
using Shown = std::conditional_t<std::is_same_v<T, Worded>, std::string, T>;

// The message may name parameters in that way. An argument stays as it is, unless it is Worded.
class Failure : public std::runtime_error {
 public:
  template <class... Args>
  explicit Failure(fmt::format_string<const Shown<Args>&...> message, const Args&... args)
      : Failure(Worded{filled(message, &Worded::as_flags, args...),
                       filled(message, &Worded::as_keywords, args...)}) {}

  explicit Failure(const Worded& message)
      : std::runtime_error(message.as_flags), keywords_(message.as_keywords) {}

  [[nodiscard]] Worded worded() const { return {what(), keywords_.what()}; }

 private:
  using Spelling = std::string Worded::*;

  template <class T>
  static const T& shown(const T& argument, Spelling /*spelling*/) {
    return argument;  // NOLINT(bugprone-return-const-ref-from-parameter): it is used within the same call.
  }
  static const std::string& shown(const Worded& argument, Spelling spelling) { return argument.*spelling; }

  template <class Message, class... Args>
  static std::string filled(const Message& message, Spelling spelling, const Args&... args) {
#if FMT_VERSION >= 100000
    const fmt::string_view text = message.get();
#else
    const fmt::string_view text = message;
#endif
    return fmt::vformat(ulplab::worded({text.data(), text.size()}).*spelling,
                        fmt::make_format_args(shown(args, spelling)...));
  }

  std::runtime_error keywords_;  // Unlike a string, it is copied without throwing.
};

// Bad usage or bad input: exit status 2.
class InputError : public Failure {
 public:
  using Failure::Failure;
};

// The machine could not do it: exit status 3.
class MachineError : public Failure {
 public:
  using Failure::Failure;
};

}  // namespace ulplab
