#include "kernels/emulator/kernel.hpp"

#include <fmt/ranges.h>

#include "kernels/emulator/ptxas.hpp"
#include "kernels/emulator/simplify.hpp"
#include "lab/number_text.hpp"
#include "lab/vectors.hpp"

namespace ulplab::emulator {

// Those of one batch.
struct Kernel::Cases {
  size_t count;
  std::span<const u64> inputs;
  std::span<u64> outputs;
  int runs = 0;
};

Kernel::Kernel(gpu::Source source, std::string_view name, Launch launch) : launch_(std::move(launch)) {
  source.product = gpu::Product::ptx;
  Listing listing = listing_of(gpu::compiled(source), name);
  follow_ptxas(listing, source.flags);

  // What all the cases share is then folded in, which leaves little but the subject.
  Memory& memory = listing.memory;
  address_ = memory.allocate(8 * launch_.buffer.size(), false);
  for (size_t k = 0; k < launch_.buffer.size(); ++k) memory.store(address_ + (8 * k), launch_.buffer[k], 8);
  for (const std::vector<size_t>& places : {launch_.inputs, launch_.outputs}) {
    for (const size_t k : places) std::fill_n(&memory.uses[(address_ / 4) + (2 * k)], 2, Memory::Use::own);
  }
  for (size_t next = 0; const auto [address, bytes] : listing.parameters) {
    for (size_t byte = 0; byte < bytes; byte += 8) {
      const auto [value, is_place] = launch_.arguments.at(next++);
      memory.store(address + byte, is_place ? address_ + (8 * value) : value,
                   std::min<size_t>(bytes - byte, 8));
    }
  }
  const Folding folding = [&](const Instruction& own) -> std::optional<Instruction> {
    const size_t words =
        own.operation().starts_with("ld") ? ((own.to.size() * own.type().width()) + 31) / 32 : 0;
    for (size_t k = 0; k < words; ++k) {
      const u64 word = ((own.from.at(0).value + own.from.at(1).value) / 4) + k;
      if (word >= memory.uses.size() || memory.uses[word] != Memory::Use::read_only) return std::nullopt;
    }
    return own;
  };
  simplify(listing, folding);
  drop_single_turn(listing, folding);
  program_ = program_of(listing);
}

// A choice is 0 until it is settled. Each doubt that a run meets is tried the other way, with those before it
// kept.
void Kernel::try_choices(Cases& cases, std::vector<int> choices, size_t changed) const {
  constexpr int most_runs = 256;
  if (++cases.runs > most_runs) throw NoBits("its bits are open: ptxas has too many choices to try");
  thread_local std::vector<u32> own;
  own.assign(program_.own_count * batch_size, 0);
  const auto row_of = [&](size_t place) {
    return &own[program_.own_rows[(address_ / 4) + (2 * place)] * batch_size];
  };
  const size_t arity = launch_.inputs.size();
  const size_t count = cases.count;
  for (size_t k = 0; k < arity; ++k) {
    vectorized([=, row = row_of(launch_.inputs[k]), words = &cases.inputs[k]] {
      for (size_t i = 0; i < count; ++i) {
        row[i] = static_cast<u32>(words[i * arity]);
        row[batch_size + i] = words[i * arity] >> 32;
      }
    });
  }
  std::vector<bool> met(choices.size());
  program_.run(cases.count, own.data(), choices, met);
  const std::optional<Format> format = launch_.format;
  for (size_t k = 0, width = launch_.outputs.size(); k < width; ++k) {
    const u32* const row = row_of(launch_.outputs[k]);
    const auto word_of = [=](size_t i) { return row[i] | (u64{row[batch_size + i]} << 32); };
    u64* const results = &cases.outputs[k];
    if (cases.runs == 1) {
      vectorized([=] {
        for (size_t i = 0; i < count; ++i) results[i * width] = word_of(i);
      });
      continue;
    }
    for (size_t i = 0; i < count; ++i) {
      const u64 word = word_of(i);
      const u64 first = results[i * width];
      if (word == first || (format && is_nan(decode(*format, word)) && is_nan(decode(*format, first))))
        continue;
      std::vector<std::string> values;
      for (const u64 x : cases.inputs.subspan(i * arity, launch_.numbers))
        values.push_back(hex_text(decode(format.value(), x)));
      throw NoBits("its bits are open{}{}: PTX leaves to ptxas {}", values.empty() ? "" : " at ",
                   fmt::format("{}", fmt::join(values, ",")), program_.doubts[changed]);
    }
  }
  for (size_t doubt = 0; doubt < choices.size(); ++doubt) {
    if (!met[doubt] || choices[doubt] != 0) continue;
    choices[doubt] = 1;
    try_choices(cases, choices, doubt);
    choices[doubt] = -1;
  }
}

void Kernel::run(std::span<const u64> inputs, std::span<u64> outputs) const {
  const size_t arity = launch_.inputs.size();
  const size_t width = launch_.outputs.size();
  std::vector<int> choices(program_.doubts.size());
  if (!launch_.format) choices[Listing::sign_of_nan] = -1;
  for (size_t first = 0; first * width < outputs.size(); first += batch_size) {
    Cases cases{std::min(batch_size, (outputs.size() / width) - first), inputs.subspan(first * arity),
                outputs.subspan(first * width)};
    try_choices(cases, choices, 0);
  }
}

}  // namespace ulplab::emulator
