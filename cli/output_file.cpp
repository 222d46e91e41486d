#include "cli/output_file.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include <sys/syscall.h>
#include <unistd.h>

#include "lab/failure.hpp"
#include "lab/text.hpp"

namespace ulplab::cli {
namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<FILE, int (*)(FILE*)>;

File open(const fs::path& path, const char* mode) { return {std::fopen(path.c_str(), mode), std::fclose}; }

bool put(FILE* file, std::string_view text) {
  return file != nullptr && std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
         std::fflush(file) == 0;
}

std::string last_error() { return std::generic_category().message(errno); }

fs::path resolved(const std::string& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

}  // namespace

OutputFile::OutputFile(const std::string& path, std::span<const std::string> in_use)
    : name_(printable(path)), target_(path) {
  if (path == "-") return;
  const auto refuse = [&](const std::string& cause) {
    throw InputError("cannot write '{}': {}", name_, cause);
  };
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::none) refuse(error.message());
  if (fs::is_directory(status) || !target_.has_filename()) refuse("it names a folder, or nothing");
  if (fs::exists(status) && access(path.c_str(), W_OK) != 0) refuse(last_error());
  stream_ = fs::exists(status) && !fs::is_regular_file(status);
  if (stream_) return;

  target_ = resolved(path);
  for (const std::string& other : in_use) {
    if (resolved(other) == target_) refuse("this command already reads or writes that file");
  }
  if (!open(temporary(), "wx")) refuse(last_error());
  fs::remove(temporary());
}

void make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw InputError("cannot make the folder {}: {}", in_quotes(path), error.message());
}

fs::path OutputFile::temporary() const {
  return target_.parent_path() / fmt::format(".ulplab-{}.tmp", syscall(SYS_gettid));
}

void OutputFile::write(std::string_view text) const {
  if (stream_) {
    if (put(name_ == "-" ? stdout : open(target_, "w").get(), text)) return;
    throw MachineError("cannot write '{}': {}", name_, last_error());
  }
  // A rename is atomic, so the target is never half written.
  const File file = open(temporary(), "wx");
  std::error_code ignored;
  if (fs::exists(target_)) fs::permissions(temporary(), fs::status(target_).permissions(), ignored);
  if (put(file.get(), text) && fsync(fileno(file.get())) == 0 &&
      std::rename(temporary().c_str(), target_.c_str()) == 0)
    return;
  const std::string cause = last_error();
  fs::remove(temporary(), ignored);
  throw MachineError("cannot write '{}': {}", name_, cause);
}

}  // namespace ulplab::cli
