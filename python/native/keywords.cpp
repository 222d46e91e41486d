#include "python/native/keywords.hpp"

#include "lab/failure.hpp"
#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/text.hpp"

namespace ulplab::python {
namespace {

[[noreturn]] void refuse(const char* name, const char* wanted, const Json& value) {
  const char* const truth = value == true ? "True" : "False";
  throw InputError("{}= needs {}, not {}", name, wanted,
                   value.is_boolean() ? truth : shortened(value.dump(), 60));
}

}  // namespace

std::vector<std::string> Keywords::items(const char* name) {
  return items_of(value<std::vector<std::string>>(name));
}

void Keywords::finish() const {
  for (const auto& [name, value] : given_.items()) choose("keyword", name, known_);
}

void Keywords::read(const char* name, const Json& value, bool& target) {
  if (!value.is_boolean()) refuse(name, "True or False", value);
  target = value;
}

// JSON has no infinity and no NaN, so those come as text.
void Keywords::read(const char* name, const Json& value, double& target) {
  if (!value.is_number() && !(value.is_string() && is_number(value.get<std::string>())))
    refuse(name, "a number", value);
  target = figure_value(value);
}

void Keywords::read(const char* name, const Json& value, u64& target) {
  target = parse_count(fmt::format("{}=", name), value.is_string() ? value.get<std::string>() : value.dump());
}

void Keywords::read(const char* name, const Json& value, i64& target) {
  if (!value.is_number_integer() || magnitude(value.get<double>()) > 0x1p53)
    refuse(name, "a whole number", value);
  target = value;
}

void Keywords::read(const char* name, const Json& value, std::string& target) {
  if (!value.is_string() && !value.is_number()) refuse(name, "text", value);
  target = value.is_string() ? value.get<std::string>() : value.dump();
  if (target.find('\0') != std::string::npos) refuse(name, "text without a null character", value);
}

void Keywords::read(const char* name, const Json& value, Format& target) {
  std::string text;
  read(name, value, text);
  target = format_named(text);
}

}  // namespace ulplab::python
