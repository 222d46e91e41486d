// Compiling with a program, such as nvcc or the host's compiler. No shell sees any of it.
#pragma once

#include <string>
#include <vector>

#include "lab/failure.hpp"

namespace ulplab::user {

struct Job {
  std::vector<std::string> compiler;
  std::vector<std::string> options;
  std::string output_option;  // What to make: -cubin, -ptx or -shared.
  std::string file_name;      // Its suffix names the language.
  std::string text;
  // Names and texts, beside the embedded headers. The compiler's messages quote one that a #line names.
  std::vector<std::pair<std::string, std::string>> headers;
};

// The first line in which the compiler gives its version.
std::string compiler_version(const std::vector<std::string>& compiler);

// The bytes of the output. They are cached under the compiler's version, its options and the text after
// preprocessing, which has every included file in it. A failure is an InputError with the compiler's words.
std::string compile(const Job& job);

// It changes with the compiler, the text and any file that it includes, wherever those are.
std::string fingerprint(const Job& job);

// For a compiler's messages about the user's code.
[[noreturn]] void refuse_code(std::string_view compiler, std::string_view log);

}  // namespace ulplab::user
