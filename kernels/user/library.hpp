// Foreign code in this process. It runs in the floating-point mode that loading it set, as flush-to-zero is
// for a library linked with -ffast-math, and that mode never reaches the screen.
#pragma once

#include <cfenv>
#include <functional>
#include <string>

namespace ulplab::user {

// Every call of foreign code goes through the runner, in whichever thread makes it. Signals are the whole
// process's, so it is the program that may set one which handles faults.
using Runner = void (*)(const std::function<void()>& subject);
void set_runner(Runner run);

// It stays loaded. Throws an InputError with the loader's words.
class Library {
 public:
  // `self_contained`: its calls go to its own functions first, and not to the system's of the same names.
  Library(const std::string& path, bool self_contained);

  // Null unless the library itself defines it: what it merely links is not its own.
  [[nodiscard]] void* symbol(const std::string& name) const;

  // Through the runner, in the library's mode.
  void guarded(const std::function<void()>& work) const;

  [[nodiscard]] bool flushes() const;

 private:
  void* handle_ = nullptr;
  std::fenv_t mode_{};
};

}  // namespace ulplab::user
