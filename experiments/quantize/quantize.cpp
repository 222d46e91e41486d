// From options to rows.
#include "experiments/quantize/quantize.hpp"

#include "experiments/quantize/own_quantiser.hpp"
#include "experiments/quantize/products.hpp"
#include "experiments/quantize/totals.hpp"
#include "lab/stopwatch.hpp"

namespace ulplab::quantize {
namespace {

// A rule that is named narrows only the schemes that have it.
std::vector<Totals> chosen_ways(const Options& options) {
  const std::vector<std::string> known(rule_names.begin(), rule_names.end());
  std::vector<ScaleRule> asked;
  asked.reserve(options.rules.size());
  for (const std::string& name : options.rules)
    asked.push_back(static_cast<ScaleRule>(choose("rule", name, known)));
  const auto is_asked = [&](ScaleRule rule) { return std::ranges::count(asked, rule) > 0; };
  std::vector<Totals> ways;
  for (const Scheme& scheme : choose_each("scheme", options.schemes, schemes)) {
    const bool has_one = std::ranges::any_of(scheme.rules(), is_asked);
    for (const ScaleRule rule : scheme.rules()) {
      if (!has_one || is_asked(rule)) ways.emplace_back(scheme, rule);
    }
  }
  for (const ScaleRule rule : asked) {
    if (std::ranges::count(ways, rule, &Totals::rule) > 0) continue;
    std::vector<std::string> own;
    for (const ScaleRule other : ways[0].scheme.rules()) own.emplace_back(rule_name(other));
    throw InputError("no scheme of `to` has the rule {}; {} has {}", rule_name(rule), ways[0].scheme.name,
                     listed(own));
  }
  return ways;
}

Tensor oriented(Tensor tensor, bool transpose) {
  if (!transpose) return tensor;
  if (tensor.shape.size() < 2)
    throw InputError("`transpose` needs a matrix, and the array is {}", shape_text(tensor.shape));
  for (size_t axis = tensor.strides.size(); axis < tensor.shape.size(); ++axis)
    tensor.strides.push_back(
        static_cast<i64>(count_of({tensor.shape.begin() + static_cast<i64>(axis) + 1, tensor.shape.end()})));
  std::swap(tensor.shape.back(), tensor.shape.end()[-2]);
  std::swap(tensor.strides.back(), tensor.strides.end()[-2]);
  return tensor;
}

// Adds it to each way's totals, and gives its hash. With a layer, `products` gets each way's errors.
u64 add_tensor(const std::string& name, const Tensor& tensor, std::vector<Totals>& ways,
               const Settings& settings, LayerProduct* layer = nullptr,
               std::vector<Json>* products = nullptr) {
  Stopwatch watch;
  const std::unique_ptr<Survey> survey = survey_of(tensor, settings.device);
  BlockCounts counts;
  for (size_t k = 0; k < ways.size(); ++k) {
    Totals& way = ways[k];
    settings.progress(way.scheme.name, static_cast<double>(k) / static_cast<double>(ways.size()));
    if (k == 0 || way.scheme.name != ways[k - 1].scheme.name) counts = survey->choose(way.scheme);
    way.add(name, tensor.shape, survey->census, counts,
            survey->measure(survey->quantizer_for(way.scheme, way.rule),
                            layer != nullptr ? layer->weights() : std::span<double>()));
    if (layer != nullptr) products->push_back(layer->errors(way.scheme, way.rule));
    way.seconds += std::exchange(watch, {}).seconds();
  }
  return survey->census.hash;
}

Input prepared(Input input, const Settings& settings) {
  if (settings.format) round_input(input, *settings.format);
  return input;
}

// Each way's row is this, with its own figures.
void add_rows(const Row& blank, const std::vector<Totals>& ways, const Settings& settings, Record& record) {
  for (const Totals& way : ways) {
    Row& row = record.rows.emplace_back(blank);
    row.params["rule"] = rule_name(way.rule);
    way.write(row, settings, blank.details.contains("tensors"));
  }
}

// Norms' weights and biases are seldom quantised, and codes or indices never.
void run_checkpoint(const Options& options, const Checkpoint& checkpoint, std::vector<Totals>& ways,
                    const Settings& settings, Record& record) {
  u64 hash = 0;
  u64 taken = 0;
  for (size_t k = 0; k < checkpoint.names.size(); ++k) {
    const std::optional<Input> input = checkpoint.load(k);
    if (!input || input->reading.whole || input->tensor.format.bits() <= 8 ||
        input->tensor.shape.size() < 2 || input->tensor.size() == 0)
      continue;
    const Tensor tensor = oriented(prepared(*input, settings).tensor, options.transpose);
    hash += random_bits(
        add_tensor(checkpoint.names[k], tensor, ways, settings.for_part(k, checkpoint.names.size())),
        taken++);
  }
  if (taken == 0)
    throw InputError("{} has no floating matrix of more than 8 bits; name the tensor that you want",
                     in_quotes(checkpoint.name));
  add_rows({.params = {{"checkpoint", checkpoint.name}, {"hash", hash_text(hash)}},
            .details = {{"tensors", taken}, {"passed_over", checkpoint.names.size() - taken}}},
           ways, settings, record);
}

void run_array(const Options& options, Input input, std::vector<Totals>& ways, const Settings& settings,
               Record& record) {
  if (input.tensor.size() == 0) throw InputError("the array is empty");
  if (options.shape && !input.reading.raw)
    throw InputError("`shape` gives raw bytes a shape, and this array has its own");
  if (options.shape) reshape(input, *options.shape, "the array");
  const Tensor tensor = oriented(input.tensor, options.transpose);
  Provenance provenance{{{"input", input.name}, {"hash", ""}, {"stored", name_of(tensor.format)}},
                        Json::array({input.json("ARRAY")})};
  for (const auto& [other, label] : {std::pair(&options.activations, "--activations"),
                                     {&options.codes, "--got"},
                                     {&options.scales, "--got-scales"},
                                     {&options.global_scale, "--got-global-scale"}}) {
    if (other->has_value())
      provenance.take(other->value(), std::nullopt, input_keys(provenance.inputs.size()), label);
  }
  Row blank{.params = provenance.params, .details = {{"inputs", provenance.inputs}}};
  if (options.codes) {
    record.rows.push_back(own_quantiser_row(blank, tensor, ways, options, settings));
    return;
  }
  std::optional<LayerProduct> layer;
  if (options.activations) layer.emplace(options.activations->tensor, tensor, settings.device);
  std::vector<Json> products;
  const u64 hash = add_tensor(input.name, tensor, ways, settings, layer ? &*layer : nullptr, &products);
  blank.params["hash"] =
      hash_text(options.transpose ? survey_of(input.tensor, settings.device)->census.hash : hash);
  add_rows(blank, ways, settings, record);
  for (size_t k = 0; k < products.size(); ++k) record.rows[k].details["product_error"] = products[k];
}

}  // namespace

void check(const Options& options, const Settings& settings) {
  if (!options.array && !options.checkpoint) throw InputError("quantize needs an array, or a checkpoint");
  if (settings.max_ulp)
    throw InputError("a scaled code has no one ULP, so `max_ulp` does not apply; there is `max_abs`");
  const std::vector<Totals> ways = chosen_ways(options);
  if (options.checkpoint && (options.codes || options.activations || options.shape))
    throw InputError("`got`, `activations` and `shape` are for one tensor, and this has {}; name one",
                     options.checkpoint->names.size());
  if (options.codes.has_value() != options.scales.has_value())
    throw InputError("`got` and `got_scales` go together");
  for (const std::string& kind : options.allowed) choose("departure", kind, departure_kinds());
  if (!options.codes) {
    if (options.global_scale || !options.allowed.empty())
      throw InputError("`got_global_scale` and `allow` go with `got`");
    return;
  }
  if (ways.front().scheme.name != ways.back().scheme.name)
    throw InputError("`got` needs the one scheme that it should follow, as in `to=mxfp4`");
  if (options.activations || options.transpose)
    throw InputError("`got` cannot go with `activations` or `transpose`");
  if (options.global_scale && ways[0].scheme.family != Family::nvfp4)
    throw InputError("only nvfp4 has `got_global_scale`");
}

Record run(const Options& options, const Settings& settings) {
  const ContextGuard guard(settings);
  check(options, settings);
  Settings used = settings;
  if (options.codes) used.device = {.emulated = settings.device.emulated};
  std::vector<Totals> ways = chosen_ways(options);
  Record record = new_record("quantize", used,
                             {{"to", names_of(choose_each("scheme", options.schemes, schemes))},
                              {"rules", options.rules},
                              {"transpose", options.transpose},
                              {"allow", options.allowed}});
  if (options.checkpoint) run_checkpoint(options, *options.checkpoint, ways, used, record);
  if (options.array) run_array(options, prepared(*options.array, used), ways, used, record);
  return record;
}

}  // namespace ulplab::quantize
