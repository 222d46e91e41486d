// Foreign code in this process. It runs in the floating-point mode that loading it set, as flush-to-zero is
// for a library linked with -ffast-math, and that mode never reaches the screen.
#pragma once

#include <cfenv>
#include <functional>
#include <string>

namespace ulplab::user {

// It stays loaded. Throws an InputError with the loader's words.
class Library {
 public:
  // `self_contained`: its calls go to its own functions first, and not to the system's of the same names.
  Library(const std::string& path, bool self_contained);

  // Null unless the library itself defines it: what it merely links is not its own.
  [[nodiscard]] void* symbol(const std::string& name) const;

  // If the work faults, the process ends with a message and status 3.
  void guarded(const std::function<void()>& work) const;

  [[nodiscard]] bool flushes() const;

 private:
  void* handle_ = nullptr;
  std::fenv_t mode_{};
};

}  // namespace ulplab::user
