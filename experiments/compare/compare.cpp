#include "experiments/compare/compare.hpp"

#include <set>

#include "experiments/arrays/output.hpp"
#include "experiments/compare/measure.hpp"
#include "lab/memory.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::compare {
namespace {

class Comparison {
 public:
  Comparison(const Options& options, const Settings& settings)
      : options_(&options),
        settings_(&settings),
        got_(options.got, reading_as(settings.format.value_or(f32))),
        want_(options.want, reading_as(f64)) {}

  std::vector<Row> rows() {
    const auto* const got_names = got_.names();
    const auto* const want_names = want_.names();
    if (got_names == nullptr || want_names == nullptr) {
      Row row = compared(options_->got, got_.only(), want_.only(), *settings_);
      if (row.skipped) throw InputError("{}", *row.skipped);
      return {row};
    }
    const std::set<std::string> in_got(got_names->begin(), got_names->end());
    const std::set<std::string> in_want(want_names->begin(), want_names->end());
    std::vector<std::string> names = *got_names;
    std::ranges::copy_if(*want_names, std::back_inserter(names),
                         [&](const auto& name) { return !in_got.contains(name); });
    if (options_->tensor) names = {*options_->tensor};
    if (names.empty()) throw InputError("neither file has a tensor");
    std::vector<Row> rows;
    for (const std::string& name : names) {
      if (in_got.contains(name) && in_want.contains(name)) {
        rows.push_back(tensor_row(name, settings_->for_part(rows.size(), names.size())));
      } else {
        const char* const side = in_got.contains(name) ? "WANT" : "GOT";
        rows.push_back(blank_row(name));
        rows.back().skipped = fmt::format("missing from {}", side);
        rows.back().details["missing"] = lowercase(side);
      }
      rows.back().params["got"] = options_->got;
    }
    return rows;
  }

 private:
  [[nodiscard]] read::Options reading_as(Format untyped) const {
    read::Options reading = options_->reading;
    reading.untyped = untyped;
    reading.whole_table = true;
    reading.check_shape = [](const Extents& shape) {
      require_memory(count_of(shape) * 16, shape_text(shape));
    };
    return reading;
  }

  [[nodiscard]] Row blank_row(const std::string& subject) const {
    Row row{.subject = subject, .params = {{"input", options_->want}}};
    if (const auto& tolerance = options_->tolerance)
      row.params.update({{"rtol", figure(tolerance->rtol)}, {"atol", figure(tolerance->atol)}});
    if (options_->shape) row.params["shape"] = *options_->shape;
    return row;
  }

  Row tensor_row(const std::string& name, const Settings& settings) {
    try {
      return compared(name, got_.member(name), want_.member(name), settings);
    } catch (const InputError& error) {
      throw InputError("in the tensor {}: {}", in_quotes(name), error.what());
    }
  }

  [[nodiscard]] Extents shape_of(const read::Loaded& a, const read::Loaded& b, u64 size) const {
    if (!options_->shape) return a.raw ? b.shape : a.shape;
    if (!a.raw || !b.raw)
      throw InputError("--shape gives raw bytes a shape, and these arrays have their own");
    return stated_shape(*options_->shape, size, "GOT");
  }

  [[nodiscard]] Row compared(const std::string& subject, read::Stream got, read::Stream want,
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
    const Extents shape = shape_of(a, b, got.size());
    const bool narrowed = settings.format && settings.format->precision() < got.format().precision();
    row.format = narrowed ? *settings.format : got.format();
    if (got.size() == 0) {
      row.skipped = "the arrays are empty";
      row.named = false;
      return row;
    }
    measure_pair(got, want, shape, options_->tolerance, settings, row);
    row.params["hash"] = fmt::format("{:016x}", want.hash());
    row.details["result_hash"] = fmt::format("{:016x}", got.hash());
    row.details["inputs"] = {reading_json("GOT", got.facts()), reading_json("WANT", want.facts())};
    row.seconds = watch.seconds();
    return row;
  }

  const Options* options_;
  const Settings* settings_;
  read::Streams got_;
  read::Streams want_;
};

}  // namespace

Record run(const Options& options, const Settings& settings) {
  check_standard_input({options.got, options.want});
  Settings on_host = settings;
  on_host.device = {};
  Record record = new_record("compare", on_host);
  record.rows = Comparison(options, settings).rows();
  return record;
}

}  // namespace ulplab::compare
