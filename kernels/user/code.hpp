// A user's own code, and the text around it that makes it a subject. The text is the same on both devices.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ulplab/detail/format.hpp"

namespace ulplab::user {

struct Code {
  std::string expression;  // In x and y.
  const char* option;      // It names the text in the compiler's messages.
  Format format;
  bool native = false;                    // In f16 and bf16, x has that type, and is not a float.
  std::optional<std::string> file;        // An absolute path, included before the expression.
  std::vector<std::string> preprocessor;  // -I and -D options.
  std::vector<std::string> parts;         // More expressions, for trace_subject.
};

// The value of one of the parts, in the type that it has in the code. An integer comes as f64.
struct Part {
  Format format;
  double value;
};

// In the namespace ulplab_user, defines Word, `Word ulplab_subject(Word x, Word y)` on bit patterns, and the
// kernel `trace_subject(u64 x, u64 y, u64* words)`, which writes two words for each part. In a part,
// ulplab_keep(v) is v, rounded to its type whatever the compiler would fuse.
std::string subject_text(const Code& code);

std::vector<Part> parts_of(const std::vector<u64>& words);

}  // namespace ulplab::user
