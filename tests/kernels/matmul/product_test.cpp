#include "kernels/matmul/product.hpp"

#include <numeric>
#include <sstream>

#include "experiments/matmul/edges.hpp"
#include "experiments/matmul/probe.hpp"
#include "experiments/matmul/problem.hpp"
#include "lab/files.hpp"
#include "lab/names.hpp"
#include "lab/random.hpp"
#include "tests/support/support.hpp"

namespace ulplab::matmul {
namespace {

Matrix row_of(const std::vector<double>& values) {
  Matrix matrix(1, values.size());
  std::ranges::copy(values, matrix.all().begin());
  return matrix;
}

Matrix row_of_bits(const std::string& words) {
  std::istringstream stream(words);
  std::vector<double> values;
  for (u64 bits = 0; stream >> std::hex >> bits;) values.push_back(decode(f32, bits));
  return row_of(values);
}

const Mode& mode_named(const char* name) { return choose_from("mode", name, modes); }

}  // namespace

TEST(TensorModel, ReproducesEveryRecordedRow) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::map<std::string, Card> cards{
      {"v100", v100}, {"a100", a100}, {"ada", ada}, {"h100", h100}, {"b200", b200}};
  size_t checked = 0;
  for (const auto& [card, parameters] : cards) {
    for (const auto& [name, format] :
         {std::pair("fp16", f16), {"bf16", bf16}, {"tf32", tf32}, {"e4m3", e4m3}, {"e5m2", e5m2}}) {
      if (std::ranges::count(modes, card + "-" + name_of(format), &Mode::name) == 0) continue;
      const char* const folder = card == "h100" ? "h100_tensor_core" : "tensor_cores";
      for (const TsvRow& row : read_shared_tsv(fmt::format("data/{}/{}_{}.tsv", folder, card, name))) {
        for (const Format result : {f32, f16}) {
          const auto recorded = row.lower_bound(result == f32 ? "d_fp32" : "d_fp16");
          if (result == f16 && !recorded->first.starts_with("d_fp16")) continue;
          const double c = round_to(result, row_of_bits(row.at("c")).all()[0]).value;
          const Operands operands{row_of_bits(row.at("a")), row_of_bits(row.at("b")), row_of({c})};
          ASSERT_EQ(bits_of(simulate(unit_of(parameters, format, result), operands)[0]),
                    bits_of(row_of_bits(recorded->second).all()[0]))
              << card << " " << name << " " << recorded->first << " " << row.at("a");
          ++checked;
        }
      }
    }
  }
  // The H100 has 600 rows in five formats, and the others 300 in fourteen. Nine files have f16 results too.
  EXPECT_EQ(checked, (6 * 600) + (22 * 300));
}

TEST(TensorProbe, TellsEachKnownModelFromThoseOfOtherParameters) {
  for (const Mode& mode : modes) {
    if (mode.method != Method::model || mode.result != f32) continue;
    std::vector<std::string> same;
    for (const Mode& other : modes) {
      if (other.method == Method::model && other.unit() == mode.unit()) same.emplace_back(other.name);
    }
    std::vector<std::string> found;
    for (const Row row = probe_row(mode, {}); const Json& model : row.details["models"])
      found.push_back(model["mode"]);
    EXPECT_EQ(found, same) << mode.name;
  }
}

TEST(TensorModel, GivesTheBitsThatAnH100GaveForFp8ThroughMmaSync) {
  const Json kept = Json::parse(file_bytes(std::string(source_folder()) + "/results/matmul-probe.json"));
  size_t checked = 0;
  for (const Json& row : kept["rows"]) {
    const std::string name = row["subject"];
    if (!name.starts_with("mma-e")) continue;
    const Mode& mode = mode_named(("h100-" + name).c_str());
    const Operands cases = edge_cases(mode.input, edge_side(true), kept["environment"]["seed"]);
    const std::string recorded = row["details"]["result_hash"];
    EXPECT_EQ(hash_text(simulate(mode.unit(), cases).result_hash()), recorded) << name;
    ++checked;
  }
  EXPECT_EQ(checked, 2);
}

TEST(TensorModel, CutsEachTermAndThenTheSum) {
  const auto dot = [](Format format, const std::vector<double>& a, double c) {
    return simulate(unit_of(h100, format),
                    {row_of(a), row_of(std::vector<double>(a.size(), 1)), row_of({c})})[0];
  };
  EXPECT_EQ(dot(bf16, {0x1p-25, 0x1p-25, 0x1p-25, 0x1p-25}, 1), 1 + 0x1p-23);
  EXPECT_EQ(dot(bf16, std::vector<double>(16, 0x1.fep-26), 1), 1);
  EXPECT_EQ(dot(bf16, {-0x1p-25}, 1), 1 - 0x1p-24);
  EXPECT_EQ(dot(e4m3, std::vector<double>(32, 1), 0x1p14), 0x1p14);
}

TEST(TensorProbe, FindsTheParametersOfAnyUnit) {
  for (u64 key = 0; key < 150; ++key) {
    const auto draw = [&](u64 index, u64 count) { return static_cast<int>(random_bits(key, index) % count); };
    Unit unit{std::array{f16, bf16, tf32, e4m3, e5m2}[key % 5], 2 << draw(0, 5), 8 + draw(1, 20)};
    unit.result_bits = std::min(23, unit.alignment_bits - draw(2, 4));
    unit.alignment = std::array{Rounding::toward_zero, Rounding::down, Rounding::nearest_even}[draw(3, 3)];
    unit.result = static_cast<Rounding>(draw(4, 5));
    unit.normalised = draw(5, 2) == 0;
    unit.flushes_inputs = draw(6, 3) == 0;
    unit.flushes_results = draw(7, 3) == 0;
    unit.subnormal_at_emin = unit.flushes_inputs || (!unit.normalised && draw(8, 2) == 0);
    unit.saturates = unit.input.emax() == f32.emax() && draw(9, 2) == 0;
    const Probed found =
        probe([&](const Operands& operands) { return simulate(unit, operands); }, unit.input);
    EXPECT_TRUE(found.unit == unit) << fmt::format("{} {} {} {} {} {} ", name_of(unit.input), unit.block,
                                                   unit.alignment_bits, unit.result_bits,
                                                   static_cast<int>(unit.alignment),
                                                   static_cast<int>(unit.result))
                                    << found.findings;
  }
}

TEST(TensorProbe, FindsTheLeastExponentOfAlignment) {
  for (const int least : {-126, -132, -133, -134, -145}) {
    Unit unit = unit_of(h100, tf32);
    unit.least_exponent = least;
    EXPECT_EQ(probe([&](const Operands& operands) { return simulate(unit, operands); }, tf32)
                  .findings["least_exponent"],
              least);
  }
}

TEST(TensorProbe, SeesThatAChainOfFmasIsNoMatrixUnit) {
  const Json found =
      probe([](const Operands& operands) { return multiply(mode_named("fma"), operands, {}).values; }, f16)
          .findings;
  EXPECT_EQ(found["block"], 1);
  EXPECT_TRUE(found["alignment_bits"].is_null());
  EXPECT_EQ(found["result_bits"], 23);
  EXPECT_EQ(found["result_rounding"], "nearest-even");
  EXPECT_EQ(found["specials"]["negative_zeros"], "-0x0p+0");
}

TEST(TensorEdges, TellEachParameterFromItsNeighbours) {
  const Operands edges = edge_cases(bf16, 200, 1);
  const u64 right = simulate(unit_of(h100, bf16), edges).hash();
  for (const auto& change : std::vector<std::function<void(Unit&)>>{
           [](Unit& u) { u.block = 8; }, [](Unit& u) { ++u.alignment_bits; },
           [](Unit& u) { u.normalised = true; }, [](Unit& u) { u.subnormal_at_emin = false; },
           [](Unit& u) { u.flushes_results = true; }, [](Unit& u) { u.saturates = true; },
           [](Unit& u) { u.least_exponent = -126; }}) {
    Unit unit = unit_of(h100, bf16);
    change(unit);
    EXPECT_NE(simulate(unit, edges).hash(), right);
  }
}

TEST(MatmulChains, AreTheTextbookLoops) {
  constexpr size_t n = 35;  // A whole tile of columns, and part of one.
  const Operands operands = generate_problem("normal", {35, n, 77}, f32, 1).operands;
  const Array whole = multiply(mode_named("fma"), operands, {}).values;
  const Array split = multiply(mode_named("split-k"), operands, {}).values;
  for (size_t e = 0; e < whole.size(); ++e) {
    float chain = 0;
    std::array<float, 8> slices{};
    for (size_t k = 0; k < 77; ++k) {
      const auto a = static_cast<float>(operands.a.row(e / n)[k]);
      const auto b = static_cast<float>(operands.b.row(e % n)[k]);
      chain = std::fma(a, b, chain);
      slices[k / 10] = std::fma(a, b, slices[k / 10]);
    }
    EXPECT_EQ(whole[e], chain);
    EXPECT_EQ(split[e], std::accumulate(slices.begin(), slices.end(), 0.0F));
  }
}

using GpuProduct = GpuTest;

TEST_F(GpuProduct, TheModelEqualsTheInstructionsOnTenMillionCases) {
  SKIP_UNLESS_HOPPER();
  on_gpu.seed = 2;
  for (const Mode& mode : modes) {
    if (!mode.is_instruction()) continue;
    const Row row = probe_row(mode, on_gpu);
    EXPECT_GE(row.count, 10'000'000);
    EXPECT_EQ(std::ranges::count(row.details["models"], Json("H100"),
                                 [](const Json& model) { return model["gpu"]; }),
              1)
        << as_json(row);
    if (!is_modelled(mode)) continue;
    EXPECT_EQ(row.verdict(), Verdict::pass) << as_json(row);
    const Unit model = unit_of(h100, mode.input);
    EXPECT_EQ(row.details["least_exponent"],
              mode.input.emin() == f32.emin() ? Json(model.least_exponent) : Json());
  }
}

}  // namespace ulplab::matmul
