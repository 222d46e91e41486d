// The keywords of a call, as typed options.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/record.hpp"

namespace ulplab::python {

class Keywords {
 public:
  explicit Keywords(Json given) : given_(std::move(given)) {}

  // The target is left alone if the keyword is missing, or None.
  template <class T>
  void take(const char* name, T& target) {
    known_.emplace_back(name);
    if (const Json value = given_.value(name, Json()); !value.is_null()) read(name, value, target);
  }

  template <class T>
  T value(const char* name) {
    T target{};
    take(name, target);
    return target;
  }

  // Names, in a list or parted by commas.
  std::vector<std::string> items(const char* name);

  // Refuses any that was not asked for.
  void finish() const;

 private:
  static void read(const char* name, const Json& value, bool& target);
  static void read(const char* name, const Json& value, double& target);
  static void read(const char* name, const Json& value, u64& target);
  static void read(const char* name, const Json& value, i64& target);
  static void read(const char* name, const Json& value, std::string& target);
  static void read(const char* name, const Json& value, Format& target);

  template <class T>
  static void read(const char* name, const Json& value, std::optional<T>& target) {
    T given{};
    read(name, value, given);
    target = given;
  }

  // One value stands for a list of it.
  template <class T>
  static void read(const char* name, const Json& value, std::vector<T>& target) {
    for (const Json& item : value.is_array() ? value : Json::array({value}))
      read(name, item, target.emplace_back());
  }

  Json given_;
  std::vector<std::string> known_;
};

}  // namespace ulplab::python
