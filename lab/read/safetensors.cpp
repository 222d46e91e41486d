// A .safetensors file is the length of a JSON header, the header, and the tensors' bytes in C order.
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include <nlohmann/json.hpp>

#include "lab/read/binary.hpp"
#include "lab/read/foreign.hpp"
#include "lab/tensor.hpp"
#include "lab/text.hpp"

namespace ulplab::read {
namespace {

constexpr u64 index_limit = 100'000'000;  // The format's own.

Layout layout_of(const std::string& type, const Source& source) {
  using enum Layout::Kind;
  static const std::map<std::string, Layout> types{
      {"F64", {floating, 8, f64}},
      {"F32", {floating, 4, f32}},
      {"F16", {floating, 2, f16}},
      {"BF16", {floating, 2, bf16}},
      {"F8_E4M3", {floating, 1, e4m3}},
      {"F8_E5M2", {floating, 1, e5m2}},
      {"F8_E4M3FNUZ", {floating, 1, e4m3fnuz}},
      {"F8_E5M2FNUZ", {floating, 1, e5m2fnuz}},
      {"F8_E8M0", {floating, 1, e8m0}},
      {"F6_E2M3", {.bytes = 1, .format = e2m3, .packed = true}},
      {"F6_E3M2", {.bytes = 1, .format = e3m2, .packed = true}},
      {"F4", {.bytes = 1, .format = e2m1, .packed = true}},
      {"I64", {signed_integer, 8}},
      {"I32", {signed_integer, 4}},
      {"I16", {signed_integer, 2}},
      {"I8", {signed_integer, 1}},
      {"U64", {unsigned_integer, 8}},
      {"U32", {unsigned_integer, 4}},
      {"U16", {unsigned_integer, 2}},
      {"U8", {unsigned_integer, 1}},
      {"BOOL", {.kind = unsigned_integer, .bytes = 1, .boolean = true}}};
  if (type == "C64")
    source.refuse<Unreadable>("the tensor holds complex numbers; save the real and imaginary parts apart");
  if (!types.contains(type))
    source.refuse<Unreadable>("the tensor's type {} is not supported", in_quotes(type));
  return types.at(type);
}

std::vector<u64> whole_numbers(const nlohmann::json& tensor, const char* key, const Source& source) {
  const auto list = tensor.find(key);
  if (list == tensor.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), [](const auto& n) { return n.is_number_unsigned(); })) {
    source.refuse("its header is damaged: the tensor's {} is not a list of whole numbers", key);
  }
  return list->get<std::vector<u64>>();
}

Layout seek_tensor(Source& source, const nlohmann::json& tensor, std::optional<Stored> stored) {
  if (!tensor.contains("dtype") || !tensor["dtype"].is_string())
    source.refuse("its header is damaged: the tensor has no dtype");
  Layout layout = layout_of(tensor["dtype"], source);
  layout.shape = whole_numbers(tensor, "shape", source);
  if (stored) reinterpret(layout, *stored, source);

  const std::vector<u64> offsets = whole_numbers(tensor, "data_offsets", source);
  __uint128_t bytes = layout.bytes;
  for (const u64 extent : layout.shape) bytes = std::min<__uint128_t>(bytes * extent, ~0ULL);
  if (layout.packed) {
    const Packing packing(layout.format);
    if (bytes % packing.codes != 0)
      source.refuse("its header is damaged: the tensor's codes end inside a byte");
    bytes = bytes / packing.codes * packing.bytes;
  }
  if (bytes != offsets[1] - offsets[0])
    source.refuse("its header is damaged: the tensor's shape needs {} bytes, and its offsets give {}", bytes,
                  offsets[1] - offsets[0]);
  source.skip(offsets[0], "the tensors before this one");
  return layout;
}

}  // namespace

Archive open_safetensors(std::shared_ptr<Source> shared, const Argument& argument) {
  Source& source = *shared;
  u64 length = 0;
  source.read(std::as_writable_bytes(std::span(&length, 1)), "the length of its header");
  if (length > index_limit)
    source.refuse("it is not a .safetensors file, or is damaged: its header would take {} bytes", length);
  const nlohmann::json header = nlohmann::json::parse(source.read(length, "its header"), nullptr, false);
  if (!header.is_object()) source.refuse("its header is damaged: it is not a JSON object");

  std::vector<std::string> names;
  for (const auto& [name, tensor] : header.items()) {
    if (name == "__metadata__") continue;
    const std::vector<u64> offsets = whole_numbers(tensor, "data_offsets", source);
    if (offsets.size() != 2 || offsets[0] > offsets[1])
      source.refuse("its header is damaged: the offsets of {} are not a range", in_quotes(name));
    source.expect(offsets[1], "the tensors that its header promises");
    names.push_back(name);
  }
  // The order in which they are stored.
  std::ranges::stable_sort(names, {}, [&](const std::string& name) { return header[name]["data_offsets"]; });
  // A stream cannot go back, so each tensor after the first opens the file again.
  const auto open_tensor = [=](const std::string& name) mutable {
    if (!shared) {
      if (!std::filesystem::is_regular_file(argument.path) || argument.path == "-")
        throw InputError("{}: a stream gives only one of its tensors; save it to a file",
                         printable(argument.path));
      shared = std::make_shared<Source>(argument.path);
      shared->skip(sizeof(length) + length, "its header");
    }
    const Layout layout = seek_tensor(*shared, header[name], argument.stored);
    return opened_at(std::exchange(shared, nullptr), layout);
  };
  return {names, open_tensor};
}

Archive open_shards(Source& index, const Argument& argument) {
  std::map<std::string, size_t> places;  // Of the keys, which a JSON object would sort.
  const auto note = [&](int depth, nlohmann::json::parse_event_t event, const nlohmann::json& key) {
    if (depth == 2 && event == nlohmann::json::parse_event_t::key) places.emplace(key, places.size());
    return true;
  };
  const auto document = nlohmann::json::parse(index.rest(index_limit), note, false);
  if (!document.contains("weight_map") || !document["weight_map"].is_object())
    index.refuse("it is damaged: it is not JSON with a weight_map");
  // Each shard is opened when it is first needed, and its header is read once.
  struct Shard {
    Argument argument;
    std::optional<Archive> archive;
    std::set<std::string> names;
  };
  std::map<std::string, std::shared_ptr<Shard>> by_file;
  std::map<std::string, std::shared_ptr<Shard>> by_tensor;
  std::vector<std::string> names;
  for (const auto& [name, file] : document["weight_map"].items()) {
    if (!file.is_string()) index.refuse("it is damaged: it names no file for {}", in_quotes(name));
    std::shared_ptr<Shard>& shard = by_file[file];
    if (!shard) {
      shard = std::make_shared<Shard>(Shard{argument});
      shard->argument.path = std::filesystem::path(argument.path).parent_path() / file.get<std::string>();
    }
    by_tensor[name] = shard;
    names.push_back(name);
  }
  std::ranges::sort(names, {}, [&](const std::string& name) { return places[name]; });
  const auto open_tensor = [by_tensor](const std::string& name) {
    Shard& shard = *by_tensor.at(name);
    const std::string& path = shard.argument.path;
    if (!shard.archive) {
      if (!std::filesystem::is_regular_file(path) || path == "-")
        throw InputError("{}: the index names this shard, and there is no such file", printable(path));
      const auto source = std::make_shared<Source>(path);
      const std::string start(source->peek(4096));
      if (start.starts_with("PK\x03\x04")) refuse_pytorch_file(source->name());
      refuse_if_foreign(*source, start, extension_of(path));
      shard.archive = open_safetensors(source, shard.argument);
      shard.names = {shard.archive->names.begin(), shard.archive->names.end()};
    }
    if (!shard.names.contains(name))
      throw InputError("{}: the index puts {} in this shard, which lacks it", printable(path),
                       in_quotes(name));
    return shard.archive->open(name);
  };
  return {names, open_tensor};
}

}  // namespace ulplab::read
