#include "cli/archives.hpp"

namespace ulplab::cli {
namespace {

read::Options as_reference(read::Options reading) {
  reading.untyped = f64;
  reading.untyped_is_named = reading.under_test = false;
  return reading;
}

}  // namespace

ComparedFiles::ComparedFiles(std::string got, std::string want, const read::Options& reading,
                             compare::Options options)
    : got_name_(std::move(got)),
      want_name_(std::move(want)),
      options_(std::move(options)),
      got_(got_name_, as_table(reading, 16)),
      want_(want_name_, as_table(as_reference(reading), 16)) {
  if (got_.names() == nullptr || want_.names() == nullptr) return;
  in_got_ = {got_.names()->begin(), got_.names()->end()};
  in_want_ = {want_.names()->begin(), want_.names()->end()};
}

Row ComparedFiles::tensor_row(const std::string& name, const Settings& settings) {
  Row row = compare::empty_row(name, want_name_, options_);
  if (in_got_.contains(name) && in_want_.contains(name)) {
    try {
      compare::Side got = streamed(name, got_.member(name));
      row = compare::row_for(std::move(got), streamed(want_name_, want_.member(name)), options_, settings);
    } catch (const read::Unreadable& error) {
      row.skipped = error.what();
    } catch (const InputError& error) {
      throw InputError("in the tensor {}: {}", in_quotes(name), error.worded());
    }
  } else {
    const char* const side = in_got_.contains(name) ? "WANT" : "GOT";
    row.skipped = fmt::format("missing from {}", side);
    row.details["missing"] = lowercase(side);
  }
  row.params["got"] = got_name_;
  return row;
}

Record ComparedFiles::run(const Settings& settings) {
  if (got_.names() == nullptr || want_.names() == nullptr) {
    compare::Side got = streamed(got_name_, got_.only());
    return compare::run(std::move(got), streamed(want_name_, want_.only()), options_, settings);
  }
  std::vector<std::string> names = *got_.names();
  std::ranges::copy_if(*want_.names(), std::back_inserter(names),
                       [&](const auto& name) { return !in_got_.contains(name); });
  if (names.empty()) throw InputError("neither file has a tensor");
  Settings on_host = settings;
  on_host.device = {};
  Record record = compare::empty_record(options_, on_host);
  for (const std::string& name : names)
    record.rows.push_back(tensor_row(name, settings.for_part(record.rows.size(), names.size())));
  // An empty tensor among others is no loss, but a run that checked nothing is no pass.
  if (std::ranges::all_of(record.rows, [](const Row& row) { return row.skipped.has_value(); })) {
    for (Row& row : record.rows) row.named = true;
  }
  return record;
}

}  // namespace ulplab::cli
