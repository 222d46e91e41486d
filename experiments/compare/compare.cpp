#include "experiments/compare/compare.hpp"

#include "experiments/arrays/output.hpp"
#include "experiments/compare/measure.hpp"
#include "lab/memory.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::compare {
namespace {

read::Options reading_of_want(const Options& options) {
  read::Options reading = options.reading;
  reading.untyped = f64;
  reading.whole_table = true;
  reading.check_shape = [](const Extents& shape) { require_memory(count_of(shape) * 16, shape_text(shape)); };
  return reading;
}

read::Options reading_of_got(const Options& options, std::optional<Format> format) {
  read::Options reading = reading_of_want(options);
  reading.untyped = options.recorded_format.value_or(format.value_or(f32));
  reading.untyped_is_named = format || options.recorded_format;
  reading.under_test = !options.recorded_format;
  return reading;
}

std::set<std::string> names_in(const read::Streams& streams) {
  const auto* const names = streams.names();
  return names == nullptr ? std::set<std::string>() : std::set(names->begin(), names->end());
}

Extents shape_of(const read::Loaded& a, const read::Loaded& b, const std::optional<Extents>& stated,
                 u64 size) {
  if (!stated) return a.raw ? b.shape : a.shape;
  if (!a.raw || !b.raw) throw InputError("--shape gives raw bytes a shape, and these arrays have their own");
  return stated_shape(*stated, size, "GOT");
}

}  // namespace

Comparison::Comparison(Options options, std::optional<Format> format)
    : options_(std::move(options)),
      got_(options_.got, reading_of_got(options_, format)),
      want_(options_.want, reading_of_want(options_)),
      in_got_(names_in(got_)),
      in_want_(names_in(want_)) {}

std::optional<std::vector<std::string>> Comparison::tensors() const {
  if (got_.names() == nullptr || want_.names() == nullptr) return std::nullopt;
  std::vector<std::string> names = *got_.names();
  std::ranges::copy_if(*want_.names(), std::back_inserter(names),
                       [&](const auto& name) { return !in_got_.contains(name); });
  return names;
}

Row Comparison::only_row(const Settings& settings) {
  Row row = compared(options_.got, got_.only(), want_.only(), settings);
  if (row.skipped) throw InputError("{}", *row.skipped);
  return row;
}

Row Comparison::tensor_row(const std::string& name, const Settings& settings) {
  Row row = blank_row(name);
  if (in_got_.contains(name) && in_want_.contains(name)) {
    try {
      read::Stream got = got_.member(name);
      row = compared(name, std::move(got), want_.member(name), settings);
    } catch (const read::Unreadable& error) {
      row.skipped = error.what();
    } catch (const InputError& error) {
      throw InputError("in the tensor {}: {}", in_quotes(name), error.what());
    }
  } else {
    const char* const side = in_got_.contains(name) ? "WANT" : "GOT";
    row.skipped = fmt::format("missing from {}", side);
    row.details["missing"] = lowercase(side);
  }
  row.params["got"] = options_.got;
  return row;
}

Row Comparison::blank_row(const std::string& subject) const {
  Row row{.subject = subject, .params = {{"input", options_.want}}};
  if (const auto& tolerance = options_.tolerance)
    row.params.update({{"rtol", figure(tolerance->rtol)}, {"atol", figure(tolerance->atol)}});
  if (options_.shape) row.params["shape"] = *options_.shape;
  return row;
}

Row Comparison::compared(const std::string& subject, read::Stream got, read::Stream want,
                         const Settings& settings) const {
  const Stopwatch watch;
  Row row = blank_row(subject);
  const read::Loaded& a = got.facts();
  const read::Loaded& b = want.facts();
  if (got.size() != want.size() || (!a.raw && !b.raw && !same_places(a.shape, b.shape))) {
    row.skipped = fmt::format("the shapes do not fit: GOT is {} and WANT is {}", shape_text(a.shape),
                              shape_text(b.shape));
    return row;
  }
  const Extents shape = shape_of(a, b, options_.shape, got.size());
  const bool narrowed = settings.format && settings.format->precision() < got.format().precision();
  row.format = narrowed ? *settings.format : got.format();
  if (got.size() == 0) {
    row.skipped = "the arrays are empty";
    row.named = false;
    return row;
  }
  measure_pair(got, want, shape, options_.tolerance, settings, row);
  row.params["hash"] = fmt::format("{:016x}", want.hash());
  row.details["result_hash"] = fmt::format("{:016x}", got.hash());
  row.details["inputs"] = {reading_json("GOT", got.facts()), reading_json("WANT", want.facts())};
  row.seconds = watch.seconds();
  return row;
}

Record run(const Options& options, const Settings& settings) {
  check_standard_input({options.got, options.want});
  Settings on_host = settings;
  on_host.device = {};
  Record record = new_record("compare", on_host);
  Comparison comparison(options, settings.format);
  const auto tensors = comparison.tensors();
  if (!tensors) {
    record.rows = {comparison.only_row(settings)};
    return record;
  }
  if (tensors->empty()) throw InputError("neither file has a tensor");
  for (const std::string& name : *tensors)
    record.rows.push_back(
        comparison.tensor_row(name, settings.for_part(record.rows.size(), tensors->size())));
  // An empty tensor among others is no loss, but a run that checked nothing is no pass.
  if (std::ranges::all_of(record.rows, [](const Row& row) { return row.skipped.has_value(); })) {
    for (Row& row : record.rows) row.named = true;
  }
  return record;
}

}  // namespace ulplab::compare
