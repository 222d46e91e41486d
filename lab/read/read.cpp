#include "lab/read/read.hpp"

#include <algorithm>
#include <filesystem>

#include "lab/names.hpp"
#include "lab/number_text.hpp"
#include "lab/read/binary.hpp"
#include "lab/read/foreign.hpp"
#include "lab/read/text.hpp"
#include "lab/text.hpp"

namespace ulplab::read {
namespace {

bool names_a_file(const std::string& path) {
  std::error_code ignored;
  return path == "-" || std::filesystem::exists(path, ignored);
}

// The length of the path in `path` or `path:name`. A file's own name may hold a colon.
std::optional<size_t> path_length(const std::string& text) {
  for (size_t end = text.size(); end != std::string::npos && end > 0; end = text.rfind(':', end - 1)) {
    if (names_a_file(text.substr(0, end))) return end;
  }
  return std::nullopt;
}

bool is_pasted(std::string_view text) {
  text = trimmed(text);
  return text.starts_with('[') || opens_brackets(text) ||
         is_number(text.substr(0, text.find_first_of(" \t\n,;")));
}

// For a file that is given with @format.
bool is_raw(const std::string& extension, std::string_view start) {
  if (extension == ".bin" || extension == ".raw") return true;
  if (extension == ".txt" || extension == ".csv" || extension == ".tsv" || start.starts_with("\xef\xbb\xbf"))
    return false;
  const auto control = [](unsigned char c) { return c < ' ' && c != '\t' && c != '\r' && c != '\n'; };
  return std::ranges::any_of(start, control) ||
         4 * std::ranges::count_if(start, [](unsigned char c) { return c > '~'; }) > std::ssize(start);
}

}  // namespace

Argument::Argument(std::string text) {
  const size_t at = text.rfind('@');
  if (at != std::string::npos && !names_a_file(text)) {
    const std::string before = text.substr(0, at);
    const bool is_format = std::ranges::count(stored_names(), text.substr(at + 1)) > 0;
    if (is_format || names_a_file(before) || before.ends_with(']')) {
      stored = stored_named(text.substr(at + 1));
      text = before;
    }
  }
  const std::optional<size_t> length = path_length(text);
  pasted = !length && is_pasted(text);
  path = text.substr(0, length.value_or(text.size()));
  if (path.size() < text.size()) member = text.substr(path.size() + 1);
}

Contents open(const Argument& argument, const Options& options) {
  if (argument.pasted) return read_text(argument.path, "the pasted numbers", argument, options);

  const auto shared = std::make_shared<Source>(argument.path);
  Source& source = *shared;
  const std::string extension = extension_of(argument.path);
  const std::string start(source.peek(4096));
  const bool npy = start.starts_with("\x93NUMPY") || extension == ".npy";
  const bool raw = argument.stored && is_raw(extension, start);
  const bool zip = extension == ".npz" || start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06");
  if (zip && lowercase(argument.path).ends_with(".gz"))
    source.refuse("a zip archive, such as a .npz, cannot be read through gzip; decompress it first");
  refuse_if_foreign(source, start, extension);
  if (zip) return open_npz(argument, options);
  if (extension == ".safetensors" ||
      (start.size() > 9 && start.substr(4, 6) == std::string_view("\0\0\0\0{\"", 6))) {
    return open_safetensors(shared, argument);
  }
  if (extension == ".json" && start.find("\"weight_map\"") != std::string::npos)
    return open_shards(source, argument);
  if ((npy || raw) && argument.member)
    source.refuse("it holds one array, so it has no {}", in_quotes(*argument.member));
  if (npy) return open_npy(shared, argument.stored);
  if (raw) return open_raw(shared, *argument.stored);
  if (extension == ".bin" || extension == ".raw")
    source.refuse("raw binary does not record its type; add it, as in {}@f32", source.name());
  return read_text(start.find('\0') == std::string::npos ? source.rest(text_limit) : start, source.name(),
                   argument, options);
}

Loaded load(const std::string& text, const Options& options) {
  const Argument argument(text);
  return load(open(argument, options), argument, options);
}

Loaded load(Contents contents, const Argument& argument, const Options& options) {
  if (const auto* archive = std::get_if<Archive>(&contents))
    return read_whole(archive->open(chosen_member(argument, archive->names)), options);
  if (const auto* opened = std::get_if<Opened>(&contents)) return read_whole(*opened, options);
  return std::get<Loaded>(std::move(contents));
}

}  // namespace ulplab::read
