#include "experiments/quantize/submission.hpp"

#include "lab/block_scales.hpp"

namespace ulplab::quantize {
namespace {

using Order = Layout::Order;

// Integers are the bytes in which a library keeps them.
Tensor as_codes(const Input& input, Format format, const char* option) {
  const Array values = on_host(input.tensor).values();
  const auto bytes = std::make_shared<std::vector<unsigned char>>(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (!(values[i] >= -128 && values[i] < 256))
      throw InputError("{} has integers, and {} is no byte; view it as uint8", worded(option), values[i]);
    (*bytes)[i] = static_cast<unsigned char>(static_cast<int>(values[i]));
  }
  return {bytes->data(), format, input.tensor.shape, {}, std::nullopt, bytes};
}

Array codes_of(const Input& input, const Extents& shape, const Scheme& scheme) {
  Tensor tensor = input.reading.whole ? as_codes(input, scheme.element, "`got`") : on_host(input.tensor);
  if (input.reading.whole && scheme.element.bits() < 8 &&
      8 * tensor.size() == count_of(shape) * scheme.element.bits())
    tensor = unpacked(tensor, std::max<size_t>(tensor.shape.size(), 1) - 1);
  // Libraries keep them by block, too.
  const bool by_block = tensor.shape.size() > shape.size() && tensor.shape.back() == scheme.columns;
  if (tensor.size() != count_of(shape) ||
      !(tensor.shape.size() < 2 || by_block || same_places(tensor.shape, shape)))
    throw InputError("the shapes do not fit: the array is {} and `got` is {}", shape_text(shape),
                     shape_text(input.tensor.shape));
  check_codes(tensor);
  Array codes = tensor.values();
  if (codes.format().bits() <= 8 && codes.format() != scheme.element && scheme.element.bits() == 8)
    throw InputError("`got` is {}, and {} has {}", name_of(codes.format()), scheme.name,
                     name_of(scheme.element));
  if (!codes.holds_only(scheme.element))
    throw InputError("`got` has values that are not {}; give the codes, without their scales",
                     name_of(scheme.element));
  return codes;
}

Array scales_of(const Input& input, const Scheme& scheme) {
  const Format format = scheme.family == Family::nvfp4 ? e4m3 : e8m0;
  return (input.reading.whole ? as_codes(input, format, "`got_scales`") : on_host(input.tensor)).values();
}

std::vector<Order> orders_for(const Extents& given, const Blocks& blocks) {
  Extents shape = given;
  std::erase(shape, 1);
  const u64 count = count_of(shape);
  const bool is_matrix = blocks.down() > 1 && blocks.across() > 1;
  std::vector<Order> orders;
  if (count == blocks.count() && (shape.size() < 2 || !is_matrix || shape.back() == blocks.across()))
    orders.push_back(Order::plain);
  if (count == blocks.count() && is_matrix && (!orders.empty() || shape.back() == blocks.down()))
    orders.push_back(Order::transposed);
  if (count == Swizzle{blocks.down(), blocks.across()}.size() && blocks.block_rows == 1 &&
      blocks.block_columns != whole)
    orders.push_back(Order::swizzled);
  return orders;
}

}  // namespace

Submission::Submission(const Tensor& tensor, const Scheme& its_scheme, const Options& options)
    : scheme(its_scheme),
      blocks(blocks_of(tensor.shape, scheme)),
      values(on_host(tensor).values()),
      codes_(codes_of(options.codes.value(), tensor.shape, scheme)),
      scales_(scales_of(options.scales.value(), scheme)),
      orders_(orders_for(options.scales.value().tensor.shape, blocks)) {
  if (orders_.empty())
    throw InputError(
        "the shapes do not fit: the array is {}, which {} gives {} by {} scales, and `got_scales` is {}",
        shape_text(tensor.shape), scheme.name, blocks.down(), blocks.across(),
        shape_text(options.scales.value().tensor.shape));
  if (const std::optional<Input>& given = options.global_scale) {
    if (given->tensor.size() != 1)
      throw InputError("`got_global_scale` is one number, not {}", shape_text(given->tensor.shape));
    global_ = in_f32(element_of(given->tensor, 0));
  }
  survey_ = survey_of(tensor, {});
  census = survey_->census;
  counts = survey_->choose(scheme);
  maxima = survey_->maxima();
}

std::vector<Layout> Submission::layouts() const {
  std::vector<Layout> meanings{{}, {.reciprocal = true}};
  if (scheme.family == Family::nvfp4) {
    meanings = {{.global = global_scale(census.largest)}, {}};
    if (global_) meanings = {{.global = *global_}, {.reciprocal = true, .global = in_f32(1 / *global_)}};
  }
  std::vector<Layout> all;
  for (const bool swapped : {false, true}) {
    for (const Order order : orders_) {
      for (const Layout& meaning : meanings)
        all.push_back({order, meaning.reciprocal, swapped, meaning.global});
    }
    if (scheme.element != e2m1 || values.size() % 2 != 0) break;
  }
  return all;
}

std::vector<Departure> Submission::departures(const Layout& layout) const {
  std::vector<Departure> found;
  if (layout.swapped)
    found.push_back({"nibbles", "its nibbles are swapped: the first of two codes belongs in the low one"});
  if (layout.order == Order::transposed) found.push_back({"transposed", "its scales are transposed"});
  if (layout.order == Order::swizzled)
    found.push_back({"swizzled", "its scales are swizzled, in cuBLAS's tiles of 128 by 4"});
  if (layout.reciprocal)
    found.push_back({"reciprocal", scheme.family == Family::nvfp4
                                       ? "it stores the reciprocal of the global scale"
                                       : "it stores the reciprocals of the scales"});
  return found;
}

double Submission::scale(const Layout& layout, u64 block) const {
  const u64 row = block / blocks.across();
  const u64 column = block % blocks.across();
  if (layout.order == Order::transposed) block = (column * blocks.down()) + row;
  if (layout.order == Order::swizzled) block = Swizzle{blocks.down(), blocks.across()}.place(row, column);
  return layout.reciprocal && scheme.family != Family::nvfp4 ? 1 / scales_[block] : scales_[block];
}

}  // namespace ulplab::quantize
