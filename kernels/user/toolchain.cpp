#include "kernels/user/toolchain.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/ranges.h>

#include "kernels/device/device.hpp"
#include "kernels/embedded.hpp"
#include "kernels/user/cache.hpp"
#include "lab/files.hpp"
#include "lab/process.hpp"
#include "lab/text.hpp"

namespace ulplab::user {
namespace {

std::string replaced(std::string text, const std::string& part, const std::string& other = "") {
  for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += other.size())
    text.replace(at, part.size(), other);
  return text;
}

// Gives what it printed.
std::string invoke(std::vector<std::string> words, const std::vector<std::string>& more,
                   const Scratch& scratch) {
  const std::string name = std::filesystem::path(words.back()).filename();
  words.insert(words.end(), more.begin(), more.end());
  const int status = run_process(words[0], words, scratch.path("log"), true).status;
  if (status > 128) throw MachineError("{} was ended by signal {}", name, status - 128);
  if (status != 0) refuse_code(name, replaced(scratch.read("log"), scratch.path("")));
  return scratch.read("log");
}

// `what` is the option that says what to make.
std::string made(const Job& job, const std::string& what, const Scratch& scratch) {
  for (const Header& header : embedded_headers()) scratch.write(header.name, header.text);
  std::string whole = job.text;
  const auto line_of = [](const std::string& file) { return fmt::format("#line 1 \"{}\"", file); };
  for (const auto& [name, text] : job.headers)
    whole = replaced(whole, line_of(name), line_of(scratch.write(name, text)));
  std::vector<std::string> words{what, "-I" + scratch.path(""), scratch.write(job.file_name, whole), "-o",
                                 scratch.path("output")};
  words.insert(words.end(), job.options.begin(), job.options.end());
  invoke(job.compiler, words, scratch);
  return scratch.read("output");
}

std::string expanded(const Job& job, const Scratch& scratch) {
  return replaced(made(job, "-E", scratch), scratch.path(""));
}

}  // namespace

void refuse_code(std::string_view compiler, std::string_view log) {
  constexpr size_t most = 30;
  std::string shown;
  const auto lines = split(trimmed(log), '\n');
  for (size_t i = 0; i < std::min(lines.size(), most); ++i) {
    std::string line(lines[i]);
    std::ranges::replace(line, '\t', ' ');
    shown += "\n" + printable(line);
  }
  throw InputError("{} cannot compile this:{}{}", compiler, shown, lines.size() > most ? "\n..." : "");
}

std::string compiler_version(const std::vector<std::string>& compiler) {
  const std::string text = invoke(compiler, {"--version"}, Scratch());
  return std::string(split(text, '\n')[0]);
}

std::string compile(const Job& job) {
  const Scratch scratch;
  // -march=native depends on the processor.
  std::string key = fmt::format("{}\n{}\n{}\n{}\n", invoke(job.compiler, {"--version"}, scratch),
                                fmt::join(job.compiler, "\n"), fmt::join(job.options, "\n"), Device().name());
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "LIBRARY_PATH"}) {
    if (const char* value = std::getenv(name)) key += fmt::format("{}={}\n", name, value);
  }
  return cached(key + expanded(job, scratch), [&] { return made(job, job.output_option, scratch); });
}

std::string fingerprint(const Job& job) {
  std::string code = compiler_version(job.compiler);
  const std::string text = expanded(job, Scratch());
  // The other lines only say where the files are.
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with("# ")) code += line;
  }
  return digest(code);
}

}  // namespace ulplab::user
