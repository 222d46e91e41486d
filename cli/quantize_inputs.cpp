#include "cli/quantize_inputs.hpp"

namespace ulplab::cli {

void load_for_quantize(const std::string& text, const read::Options& reading, quantize::Options& options) {
  const read::Argument argument(text);
  read::Contents contents = read::open(argument, reading);
  const auto* const archive = std::get_if<read::Archive>(&contents);
  if (archive == nullptr || argument.member || archive->names.size() < 2) {
    options.array = input_of(text, read::load(std::move(contents), argument, reading));
    return;
  }
  // The experiment rounds each, once it has seen its own format.
  read::Options own = reading;
  own.format.reset();
  options.checkpoint = {text, archive->names,
                        [archive = *archive, text, own](size_t index) -> std::optional<Input> {
                          try {
                            return input_of(text, read_whole(archive.open(archive.names[index]), own));
                          } catch (const read::Unreadable&) {
                            return std::nullopt;
                          }
                        }};
}

}  // namespace ulplab::cli
