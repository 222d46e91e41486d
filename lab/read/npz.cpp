// NumPy's .npz, which is a zip archive of .npy files.
#include <algorithm>
#include <filesystem>
#include <map>

#include <zip.h>

#include "lab/read/binary.hpp"
#include "lab/read/foreign.hpp"
#include "lab/text.hpp"

namespace ulplab::read {
namespace {

class Zip {
 public:
  explicit Zip(const std::string& path) : name_(printable(path)) {
    if (!std::filesystem::is_regular_file(path))
      throw InputError("{}: a .npz archive must be a file, not a stream", name_);
    bytes_ = std::filesystem::file_size(path);
    int fault = 0;
    zip_t* const opened = bytes_ > 0 ? zip_open(path.c_str(), ZIP_RDONLY, &fault) : nullptr;
    if (opened == nullptr) {
      throw InputError("{}: its zip archive is truncated or damaged{}", name_,
                       fault == ZIP_ER_INCONS
                           ? ", or a name in it has both a control character and one outside ASCII"
                           : "");
    }
    archive_.reset(opened, zip_discard);
    for (i64 i = 0; i < zip_get_num_entries(opened, 0); ++i) {
      const char* const name = zip_get_name(opened, i, ZIP_FL_ENC_RAW);
      if (name != nullptr && indices_.try_emplace(name, i).second) entries_.emplace_back(name);
    }
  }

  [[nodiscard]] const std::vector<std::string>& entries() const { return entries_; }

  // Reading it to the end checks its checksum.
  [[nodiscard]] std::shared_ptr<Source> array(const std::string& member) const {
    const std::string name = name_ + ":" + printable(member);
    const u64 index = indices_.at(member + ".npy");
    zip_stat_t facts{};
    zip_file_t* const opened = zip_stat_index(archive_.get(), index, 0, &facts) == 0
                                   ? zip_fopen_index(archive_.get(), index, 0)
                                   : nullptr;
    if (opened == nullptr) throw InputError("{}: it cannot be read: {}", name, zip_strerror(archive_.get()));
    // The deleter keeps the archive open for as long as the file.
    const std::shared_ptr<zip_file_t> file(opened, [kept = archive_](zip_file_t* done) { zip_fclose(done); });
    const auto pull = [file, name](void* bytes, size_t count) {
      const i64 got = zip_fread(file.get(), bytes, count);
      if (got < 0) throw InputError("{}: it is damaged: {}", name, zip_file_strerror(file.get()));
      return static_cast<size_t>(got);
    };
    return std::make_shared<Source>(name, pull, std::min<u64>(facts.size, bytes_ * deflate_ratio));
  }

 private:
  std::string name_;
  u64 bytes_ = 0;
  std::shared_ptr<zip_t> archive_;
  std::vector<std::string> entries_;
  std::map<std::string, u64> indices_;
};

// SciPy names a sparse layout in an array of one string, of bytes or of UTF-32.
std::string sparse_kind(const Zip& zip, const std::vector<std::string>& names) {
  for (const char* part : {"format", "shape", "data"}) {
    if (std::ranges::count(names, part) == 0) return "";
  }
  const auto source = zip.array("format");
  const std::string header = read_npy_header(*source);
  if (header.find("S3'") == std::string::npos && header.find("U3'") == std::string::npos) return "";
  std::string kind(source->peek(12));
  std::erase(kind, '\0');
  return kind;
}

}  // namespace

Contents open_npz(const Argument& argument, const Options& options) {
  const Zip zip(argument.path);
  const std::string path = printable(argument.path);
  const std::vector<std::string>& entries = zip.entries();
  Archive archive{.open = [zip, stored = argument.stored](const std::string& member) {
    return open_npy(zip.array(member), stored);
  }};
  for (const std::string& entry : entries) {
    if (entry.ends_with(".npy")) archive.names.push_back(entry.substr(0, entry.size() - 4));
    if (entry.ends_with("data.pkl")) refuse_pytorch_file(path);
    if (entry.starts_with("xl/"))
      throw InputError("{}: it is an Excel workbook; save the sheet as CSV", path);
  }
  if (archive.names.empty() && !entries.empty())
    throw InputError("{}: it is a zip archive with no .npy files in it; unpack it first", path);
  if (const std::string kind = argument.member ? "" : sparse_kind(zip, archive.names); !kind.empty())
    return read_sparse(archive, kind, path, options);
  return archive;
}

}  // namespace ulplab::read
