#include "python/native/saving.hpp"

#include <filesystem>
#include <map>

#include "cli/output_file.hpp"
#include "report/record_text.hpp"

namespace ulplab::python {
namespace {

// Whether the row has another hash for the tensor. It has that of an input as it was rounded.
bool contradicts(const Json& row, const std::string& name, const Array& values) {
  const Json& params = row["params"];
  const Json inputs = row["details"].value("inputs", Json::array());
  const auto differs = [&](const Json& hash) {
    const auto matches = [&](const Json& used) {
      const Array rounded = values.in(format_named(used.value("format", "")));
      return hash == hash_text(rounded.hash()) || hash == hash_text(rounded.result_hash());
    };
    return !hash.is_null() && hash != hash_text(values.hash()) && !matches(row) &&
           std::ranges::none_of(inputs, matches);
  };
  if (row["subject"] == name) return differs(row["details"].value("result_hash", Json()));
  return std::ranges::any_of(keys_in(params), [&](const Keys& keys) {
    return params.value(keys.name, Json()) == name && differs(params.value(keys.hash, Json()));
  });
}

// An input is the same in every row, and an output has its own.
bool is_recorded(const std::string& name, const Array& values, const Json& rows) {
  const auto own = std::ranges::find_if(rows, [&](const Json& row) { return row["subject"] == name; });
  return !contradicts(own != rows.end() ? *own : rows.at(0), name, values);
}

std::string safetensors_bytes(std::span<const Given> tensors, const Json& record) {
  const std::map<std::string, const char*> types{{"f64", "F64"},
                                                 {"f32", "F32"},
                                                 {"f16", "F16"},
                                                 {"bf16", "BF16"},
                                                 {"e4m3", "F8_E4M3"},
                                                 {"e5m2", "F8_E5M2"},
                                                 {"e4m3fnuz", "F8_E4M3FNUZ"},
                                                 {"e5m2fnuz", "F8_E5M2FNUZ"},
                                                 {"e8m0", "F8_E8M0"}};
  Json header = Json::object();
  std::string data;
  for (const auto& [input, typed] : tensors) {
    Array values = on_host(input.tensor).values();
    if (!is_recorded(input.name, values, record["rows"]))
      throw InputError("the tensor {} has changed since it was measured, so nothing was saved",
                       in_quotes(input.name));
    // e4m3 holds every value of the narrower formats, whose packed codes may end inside a byte.
    if (values.format().bits() < 8) values = values.in(e4m3);
    const Tensor dense = Tensor::of(std::move(values), input.tensor.shape);
    const size_t start = data.size();
    data.append(static_cast<const char*>(dense.data), dense.size() * element_bytes(dense.format));
    header[input.name] = {{"dtype", types.at(name_of(dense.format))},
                          {"shape", dense.shape},
                          {"data_offsets", {start, data.size()}}};
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const auto length = std::bit_cast<std::array<char, 8>>(u64{text.size()});
  return data.insert(0, std::string(length.begin(), length.end()) + text);
}

}  // namespace

void save(Json record, const std::string& path, std::span<const Given> tensors) {
  const bool csv = lowercase(path).ends_with(".csv");
  if (!tensors.empty() && (csv || path == "-")) throw InputError("tensors go beside a record in a JSON file");
  const cli::OutputFile file(path, {});
  if (!tensors.empty()) {
    // Added to the whole name, so that model.json cannot replace model.safetensors.
    const std::filesystem::path beside = path + ".safetensors";
    cli::OutputFile(beside, {}).write(safetensors_bytes(tensors, record));
    record["tensors"] = beside.filename();
  }
  file.write(csv ? report::csv_text(record) : report::json_text(record));
}

}  // namespace ulplab::python
