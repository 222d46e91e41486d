// ulplab-bits keeps hashes of a GPU's results, and holds the emulator to them. docs/emulation.md has its use.
#include <cstdio>

#include <CLI/CLI.hpp>

#include "bench/emulation/trials.hpp"
#include "experiments/settings.hpp"
#include "kernels/device/compiler.hpp"
#include "kernels/emulator/listing.hpp"
#include "lab/files.hpp"
#include "lab/parallel.hpp"
#include "lab/vectors.hpp"

namespace ulplab::bits {
namespace {

constexpr size_t hash_digits = 8;
constexpr int skipped_status = 77;

std::string short_hash(u64 hash) { return fmt::format("{:08x}", hash >> 32); }

std::vector<Trial> trials_of(const Json& expressions) {
  return expressions.is_null() ? catalogue_trials()
                               : expression_trials(expressions["seed"], expressions["count"]);
}

Json recorded(const Json& expressions) {
  const Settings settings{{select_device("gpu")}};
  const std::vector<Trial> trials = trials_of(expressions);
  std::vector<std::string> texts(trials.size());
  parallel_for(trials.size(), 1, [&](size_t k) {
    for (const u64 hash : hashes_on_gpu(trials[k], settings.device.gpu.value())) texts[k] += short_hash(hash);
  });
  Json hashes = Json::object();
  for (size_t k = 0; k < trials.size(); ++k) hashes[trials[k].name] = texts[k];
  return {{"benchmark", "bits"},
          {"environment", new_record("math", settings).environment},
          {"expressions", expressions},
          {"hashes", hashes}};
}

struct Finding {
  u64 inputs = 0;
  std::vector<size_t> differing;  // Its parts.
  std::string no_bits;
};

// Also adds to the count of inputs.
u64 hash_of(const Trial& trial, const math::HostSubject& subject, size_t part, std::atomic<u64>& inputs) {
  std::vector<Point> points(tile_size);
  std::vector<u64> words(tile_size);
  u64 hash = 0;
  for (const Tile& tile : trial.tiles(part)) {
    const bool is_run = !tile.box.sampled && tile.box.y.count == 1;
    for (u32 i = 0; i < tile.count; ++i)
      points[i] =
          is_run ? Point{tile.box.x.first + tile.begin + i, tile.box.y.first} : tile.box[tile.begin + i];
    subject(std::span(points).first(tile.count), words);
    vectorized([&, own = tile, format = trial.subject.criteria.format, apart = trial.tells_nans_apart] {
      u64 sum = 0;
      for (u32 i = 0; i < own.count; ++i) sum += hash_term(words[i], own.slot + i, format, apart);
      hash += sum;
    });
    inputs += tile.count;
  }
  return hash;
}

Finding checked(const Trial& trial, std::string_view hashes, std::vector<size_t> parts) try {
  const math::HostSubject subject = math::emulated_subject(trial.subject);
  std::atomic<u64> inputs = 0;
  std::vector<u64> found(trial.parts);
  parallel_for(parts.size(), 1,
               [&](size_t k) { found[parts[k]] = hash_of(trial, subject, parts[k], inputs); });
  std::erase_if(parts, [&](size_t part) {
    return hashes.substr(part * hash_digits, hash_digits) == short_hash(found[part]);
  });
  return {inputs, parts};
} catch (const emulator::NoBits& reason) {
  return {.no_bits = reason.what()};
}

// Takes a seeded one in `step` of all the parts. A catalogue's entry must have bits, and so must 19 in 20
// expressions.
int check(const Json& record, const std::string& only, u64 step, u64 seed) {
  if (gpu::compiler_missing() || record["environment"]["nvrtc"] != gpu::compiler_version()) {
    fmt::print(stderr, "Skipped: it needs NVRTC {}, which scripts/nvrtc fetches.\n",
               record["environment"].value("nvrtc", ""));
    return skipped_status;
  }
  const std::vector<Trial> trials = trials_of(record["expressions"]);
  std::vector<Finding> findings(trials.size());
  // The threads share a trial's parts if it has many, and otherwise the trials.
  parallel_for(trials.size(), trials[0].parts / step >= 32 ? trials.size() : 1, [&](size_t k) {
    std::vector<size_t> parts;
    for (size_t part = random_bits(seed, k) % step; part < trials[k].parts; part += step)
      parts.push_back(part);
    if (parts.empty() || (trials[k].name + trials[k].group).find(only) == std::string::npos) return;
    const Finding& found = findings[k] = checked(
        trials[k], record["hashes"].value(trials[k].name, std::string(trials[k].parts * hash_digits, '?')),
        parts);
    if (!found.differing.empty())
      fmt::print(stderr, "DIFFERS in {} parts, from {}: {}\n", found.differing.size(), found.differing[0],
                 trials[k].name);
    if (!found.no_bits.empty()) fmt::print(stderr, "{}: {}\n", trials[k].name, found.no_bits);
  });
  Json rows = Json::object();
  for (size_t k = 0; k < trials.size(); ++k) {
    const auto& [inputs, differing, no_bits] = findings[k];
    if (inputs == 0 && no_bits.empty()) continue;
    Json& row = rows[trials[k].group];
    if (row.is_null()) row = {{"name", trials[k].group}};
    for (const auto& [key, count] : {std::pair("subjects", u64{1}),
                                     {"inputs", inputs},
                                     {"differ", !differing.empty()},
                                     {"open", !no_bits.empty()}})
      row[key] = row.value(key, u64{0}) + count;
  }
  const auto total = [&](const char* key) {
    return std::accumulate(rows.begin(), rows.end(), u64{0},
                           [&](u64 sum, const Json& row) { return sum + row.value(key, u64{0}); });
  };
  const Settings settings{{select_device(emulated_h100)}};
  fmt::print("{}\n", Json{{"benchmark", "bits-checked"},
                          {"environment", new_record("math", settings).environment},
                          {"against", record["environment"]},
                          {"step", step},
                          {"rows", std::vector<Json>(rows.begin(), rows.end())}}
                         .dump(1));
  const u64 most_open = record["expressions"].is_null() ? 0 : total("subjects") / 20;
  return total("subjects") > 0 && total("differ") == 0 && total("open") <= most_open ? 0 : 1;
}

}  // namespace
}  // namespace ulplab::bits

int main(int argc, char** argv) try {
  using namespace ulplab;
  CLI::App app("Prints the hashes of this GPU's results, or holds the emulator to a record of them");
  std::string path;
  std::string only;
  u64 count = 0;
  u64 step = 1;
  u64 seed = 1;
  app.add_option("--check", path, "The record")->check(CLI::ExistingFile);
  app.add_option("--only", only, "Check the subjects whose names or groups have this");
  app.add_option("--step", step, "Check one part in so many")->check(CLI::PositiveNumber);
  app.add_option("--expressions", count, "Record so many random expressions, in place of the catalogue");
  app.add_option("--seed", seed, "Of the expressions, or of the parts that are checked");
  CLI11_PARSE(app, argc, argv);
  if (!path.empty()) return bits::check(Json::parse(file_bytes(path)), only, step, seed);
  fmt::print("{}\n", bits::recorded(count == 0 ? Json() : Json{{"seed", seed}, {"count", count}}).dump(1));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "ulplab-bits: %s\n", error.what());
  return 3;
}
