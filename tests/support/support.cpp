#include "tests/support/support.hpp"

#include <cstdlib>
#include <fstream>

#include <sys/wait.h>

#include "lab/number_text.hpp"
#include "lab/random.hpp"
#include "lab/text.hpp"

namespace ulplab {

namespace {

std::filesystem::path programs_folder() { return std::filesystem::canonical("/proc/self/exe").parent_path(); }

// The tests leave the user's own cache alone.
struct OwnCache : testing::EmptyTestEventListener {
  void OnTestProgramStart(const testing::UnitTest& /*all*/) override {
    setenv("ULPLAB_CACHE", (programs_folder() / "cache").c_str(), 1);
  }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it is how GoogleTest registers its tests too.
const bool own_cache = (testing::UnitTest::GetInstance()->listeners().Append(new OwnCache), true);

}  // namespace

void GpuTest::SetUp() {
  const char* required = std::getenv("ULPLAB_REQUIRE_GPU");
  try {
    on_gpu.device = select_device("gpu");
  } catch (const MachineError& error) {
    if (required != nullptr && std::string_view(required) == "1")
      FAIL() << "ULPLAB_REQUIRE_GPU=1, but " << error.what();
    GTEST_SKIP() << error.what();
  }
}

std::filesystem::path shared_path(const std::string& relative) {
  const char* folder = std::getenv("ULPLAB_SHARED");
  return std::filesystem::path(folder != nullptr ? folder : std::string(source_folder()) + "/../shared") /
         relative;
}

std::vector<TsvRow> read_shared_tsv(const std::string& relative) {
  std::ifstream file(shared_path(relative));
  std::string header;
  std::getline(file, header);
  const auto names = split(header, '\t');
  std::vector<TsvRow> rows;
  for (std::string line; std::getline(file, line);) {
    const auto cells = split(line, '\t');
    TsvRow& row = rows.emplace_back();
    for (size_t i = 0; i < cells.size(); ++i) row[std::string(split(names.at(i), '(')[0])] = cells[i];
  }
  EXPECT_FALSE(rows.empty()) << relative;
  return rows;
}

double number(const std::string& text, Format format) {
  const auto parsed = parse_number(text, format);
  if (!parsed) throw std::invalid_argument("not a number: " + text);
  return parsed->value;
}

double random_value(Format format, u64 key, u64 index) {
  const u64 bits = random_bits(key, index);
  return with_sign((bits & 1) != 0, decode(format, (bits >> 1) % (format.max_code() + 1)));
}

std::vector<double> values_of(const Array& array) {
  std::vector<double> values(array.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = array[i];
  return values;
}

Finished shell(const std::string& command) {
  const Scratch scratch;
  const std::string programs = programs_folder();
  const std::string line = fmt::format("PATH='{}':$PATH; ({}) >'{}' 2>'{}'", programs, command,
                                       scratch.path("out"), scratch.path("err"));
  const int status =
      std::system(line.c_str());  // NOLINT(bugprone-command-processor): the tests' own commands.
  return {WEXITSTATUS(status), scratch.read("out"), scratch.read("err")};
}

}  // namespace ulplab
