#include "cli/inputs.hpp"
#include "experiments/lu/lu.hpp"
#include "experiments/sum/sum.hpp"
#include "tests/support/inputs.hpp"

namespace ulplab::cli {
namespace {

using NamedRows = std::map<std::string, Row>;

NamedRows by_subject(const Record& record) {
  NamedRows rows;
  for (const Row& row : record.rows) rows[row.subject] = row;
  return rows;
}

double result_in(const Row& row) { return row.worst.value_or(Witness{.got = quiet_nan()}).got; }

Row exact_row(const std::string& argument, const read::Options& reading, const char* operation = "sum",
              const Settings& settings = {}) {
  return sum::run(
             {.arrays = {load_input(argument, reading)}, .operation = operation, .algorithms = {"exact"}},
             settings)
      .rows.at(0);
}

void expect_hard_sums(const Settings& settings) {
  for (const TsvRow& expected : read_shared_tsv("data/hard_sums.tsv")) {
    const Row row = exact_row("[" + expected.at("inputs") + "]", {.format = f64}, "sum", settings);
    EXPECT_THAT(result_in(row), testing::NanSensitiveDoubleEq(number(expected.at("expected"))))
        << expected.at("id");
    EXPECT_EQ(row.max_steps, 0);
  }
}

std::string tensor_argument(const TsvRow& row) {
  return shared_path("data/safetensors/silero_vad_16k.safetensors:" + row.at("tensor"));
}

TEST(PublishedData, GivesItsExpectedSums) {
  SKIP_WITHOUT_SHARED_DATA();
  expect_hard_sums({});
  for (const TsvRow& row : read_shared_tsv("data/nist/expected.tsv")) {
    const std::string path = shared_path("data/nist/" + row.at("name") + ".dat");
    const u64 prose = row.at("name") == "Lew" ? 52 : 60;
    EXPECT_THAT(refusal([&] { exact_row(path, {}); }), HasSubstr(fmt::format("--skip-lines {}", prose)));
    const read::Options reading{.format = f64, .skip_lines = prose};
    EXPECT_EQ(result_in(exact_row(path, reading)), number(row.at("exact_sum_of_parsed_doubles_RN")));
    EXPECT_EQ(result_in(exact_row(path, reading, "mean")), number(row.at("exact_mean_of_parsed_doubles_RN")));
  }
  for (const TsvRow& row : read_shared_tsv("data/npy/expected.tsv")) {
    const std::string path = shared_path("data/npy/" + row.at("file"));
    if (row.at("count") == "-") {
      EXPECT_THAT(refusal([&] { exact_row(path, {}); }), HasSubstr("pickled"));
    } else {
      EXPECT_EQ(result_in(exact_row(path, {})), number(row.at("exact_sum_RN")));
    }
  }
  for (const TsvRow& expected : read_shared_tsv("data/safetensors/expected.tsv")) {
    const Row row = exact_row(tensor_argument(expected), {.format = f64});
    EXPECT_EQ(result_in(row), number(expected.at("exact_sum_RN_fp64")));
    EXPECT_NEAR(row.details.value("condition", 0.0) / number(expected.at("cond")), 1, 0.005);
  }
}

void expect_collection(const Settings& settings, u64 largest) {
  for (const TsvRow& expected : read_shared_tsv("data/mtx/expected.tsv")) {
    SCOPED_TRACE(expected.at("file"));
    const auto solve = [&](const std::vector<std::string>& strategies) {
      return lu::run({.matrix = load_input(shared_path("data/mtx/" + expected.at("file")), {.format = f64}),
                      .strategies = strategies},
                     settings);
    };
    if (expected.at("exactly_singular") == "-") {
      EXPECT_THAT(refusal([&] { solve({}); }),
                  HasSubstr(expected.at("rows") == expected.at("cols") ? "complex" : "not square"));
      continue;
    }
    const Record record = std::stoul(expected.at("rows")) > largest ? solve({"none", "partial"}) : solve({});
    const bool singular = expected.at("exactly_singular") == "yes";
    EXPECT_EQ(record.exit_status(), singular ? 1 : 0);
    NamedRows rows = by_subject(record);
    const auto detail = [&](const char* strategy, const char* key) {
      return figure_value(rows[strategy].details[key]);
    };
    const std::string& unpivoted = expected.at("without_pivoting_f64");
    EXPECT_NEAR(detail("none", unpivoted.starts_with("zero") ? "step" : "growth"),
                number(unpivoted.substr(unpivoted.rfind(' ') + 1)), 0.005);
    EXPECT_EQ(rows["partial"].details["status"], singular ? "singular" : "solved");
    if (singular) continue;
    EXPECT_NEAR(detail("partial", "condition") / number(expected.at("cond1")), 1, 0.005);
    const std::string& growth = expected.at("growth_partial_f64");
    const bool range = growth.starts_with("3 to 6");
    EXPECT_NEAR(detail("partial", "growth"), range ? 4.5 : number(growth), range ? 1.5 : 0.005);
  }
}

TEST(PublishedData, AgreesWithWhatIsKnownOfRealMatrices) {
  SKIP_WITHOUT_SHARED_DATA();
  expect_collection({}, 1000);
}

using GpuPublishedData = GpuTest;

TEST_F(GpuPublishedData, AgreesWithWhatIsKnownOfRealMatrices) {
  SKIP_WITHOUT_SHARED_DATA();
  expect_collection(on_gpu, 4096);
}

TEST_F(GpuPublishedData, GivesItsExpectedSumsAndTheCpusBits) {
  SKIP_WITHOUT_SHARED_DATA();
  expect_hard_sums(on_gpu);
  for (const TsvRow& tensor : read_shared_tsv("data/safetensors/expected.tsv")) {
    for (const Format format : {f32, f64}) {
      const sum::Options options{.arrays = {load_input(tensor_argument(tensor), {.format = format})}};
      const NamedRows device = by_subject(sum::run(options, on_gpu));
      for (const Row& row : sum::run(options, {}).rows) {
        EXPECT_TRUE(row.skipped || bits_of(result_in(row)) == bits_of(result_in(device.at(row.subject))))
            << row.subject << " " << tensor.at("tensor");
      }
      EXPECT_TRUE(format != f64 || result_in(device.at("exact")) == number(tensor.at("exact_sum_RN_fp64")));
    }
  }
}

}  // namespace
}  // namespace ulplab::cli
