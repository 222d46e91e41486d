#include "cli/products.hpp"

#include <map>

#include "cli/output_file.hpp"
#include "lab/npy_bytes.hpp"

namespace ulplab::cli {

void save_products(matmul::Options& options, const std::string& folder, std::span<const std::string> in_use) {
  make_folder(folder);
  std::map<std::string_view, OutputFile> files;
  for (const matmul::Mode& mode : matmul::chosen_modes(options))
    files.try_emplace(mode.name, fmt::format("{}/{}.npy", folder, mode.name), in_use);
  options.save = [files](std::string_view mode, const Array& result, matmul::Sizes sizes) {
    files.at(mode).write(npy_bytes(result, sizes.m, sizes.n));
  };
}

}  // namespace ulplab::cli
