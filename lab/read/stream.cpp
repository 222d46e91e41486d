#include "lab/read/stream.hpp"

namespace ulplab::read {

Stream::Stream(Opened opened, Options options)
    : options_(std::move(options)),
      facts_{Array(f64, 0), opened.layout.shape, 0, 0, opened.notes, opened.raw},
      size_(checked_count(*opened.source, opened.layout)) {
  options_.untyped = f64;
  const Layout& layout = opened.layout;
  if (layout.fortran_order || size_ == 0) {
    facts_ = read_whole(opened, options_);
    return;
  }
  facts_.guessed = layout.kind != Layout::Kind::floating && !options_.format && !options_.untyped_is_named;
  facts_.array =
      Array(options_.format.value_or(layout.kind == Layout::Kind::floating ? layout.format : f64), 0);
  opened_ = std::move(opened);
}

Stream::Stream(Loaded loaded) : facts_(std::move(loaded)), size_(facts_.array.size()) {}

Array Stream::next(size_t count) {
  Array piece(format(), opened_ ? 0 : count);
  if (opened_) {
    Layout layout = opened_->layout;
    layout.shape = {count};
    Loaded loaded = read_values(*opened_->source, layout, options_);
    facts_.changed += loaded.changed;
    facts_.overflowed += loaded.overflowed;
    facts_.lossy |= loaded.lossy;
    piece = std::move(loaded.array);
    if (done_ + count == size_) opened_->finish();
  } else {
    std::ranges::copy(facts_.array.bytes().subspan(done_ * piece.value_bytes(), piece.bytes().size()),
                      piece.bytes().begin());
  }
  done_ += count;
  return piece;
}

Streams::Streams(const std::string& text, const Options& options)
    : argument_(text), options_(options), contents_(open(argument_, options)) {}

const std::vector<std::string>* Streams::names() const {
  const auto* archive = std::get_if<Archive>(&contents_);
  return archive != nullptr && !argument_.member ? &archive->names : nullptr;
}

Stream Streams::member(const std::string& name) {
  return {std::get<Archive>(contents_).open(name), options_};
}

Stream Streams::only() {
  if (const auto* archive = std::get_if<Archive>(&contents_))
    return member(chosen_member(argument_, archive->names));
  if (auto* opened = std::get_if<Opened>(&contents_)) return {std::move(*opened), options_};
  return Stream(std::get<Loaded>(std::move(contents_)));
}

}  // namespace ulplab::read
