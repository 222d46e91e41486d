#include "lab/files.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "lab/failure.hpp"
#include "lab/text.hpp"

namespace ulplab {

std::string file_bytes(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

bool write_file(const std::filesystem::path& path, std::string_view bytes) {
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  std::ofstream file(path, std::ios::binary);
  return (file << bytes).flush().good();
}

Scratch::Scratch() {
  std::string pattern = std::filesystem::absolute(std::filesystem::temp_directory_path() / "ulplab-XXXXXX");
  if (mkdtemp(pattern.data()) == nullptr) throw MachineError("cannot make the folder {}", in_quotes(pattern));
  folder_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::write(const std::string& name, std::string_view bytes) const {
  if (!write_file(path(name), bytes)) throw MachineError("cannot write {}", in_quotes(path(name)));
  return path(name);
}

}  // namespace ulplab
