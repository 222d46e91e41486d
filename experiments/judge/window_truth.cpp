#include "experiments/judge/window_truth.hpp"

#include <bit>

#include "kernels/device/host_machine.hpp"

namespace ulplab::judge {

Truth::Truth(graph::Window its_window, Placed<DoubleDouble> values, const Subject& subject)
    : window(its_window), values_(std::move(values)), got_(&subject.got) {
  // Fewer are copied sooner than a GPU's passes are set up (calibrated).
  constexpr u64 least_resident = 1 << 18;
  if (values_.gpu && window.count >= least_resident) {
    resident_ = gpu_resident(values_, window, subject.got, subject.on_gpu);
  } else {
    move_to_host();
  }
}

void Truth::move_to_host() {
  resident_.reset();
  values_ = values_.fetched();
}

Pairs Truth::pairs() const {
  if (resident_) return resident_->pairs();
  return {got_->format(), window.first, window.count,
          graph::list_of(got_->format(), &got_->bytes()[window.first * got_->value_bytes()]),
          values_.data.get()};
}

DoubleDouble Truth::from_gpu(u64 index) const {
  const auto found = std::ranges::lower_bound(held_indices_, index);
  if (found != held_indices_.end() && *found == index) return held_[found - held_indices_.begin()];
  return *values_.fetched(index - window.first, 1).data;
}

void Truth::hold(std::vector<u64> indices) {
  if (resident_ && indices.size() > most_held()) move_to_host();
  if (!resident_ || indices.empty() || indices == held_indices_) return;
  held_ = resident_->at(indices);
  held_indices_ = std::move(indices);
}

void Truth::improve(std::span<const u64> indices, std::span<const DoubleDouble> truths) {
  std::vector<DoubleDouble> better(truths.size());
  for (size_t k = 0; k < truths.size(); ++k) {
    const DoubleDouble own = (*this)[indices[k]];
    better[k] = truths[k].radius <= own.radius ? truths[k] : own;
    if (!resident_) values_.values()[indices[k] - window.first] = better[k];
  }
  if (!resident_ || better.empty()) return;
  resident_->set(indices, better);
  hold(std::exchange(held_indices_, {}));
}

template <class Choice>
Survey Truth::choose(Choice choice) {
  std::vector<Marks> all = resident_ ? resident_->mark(choice) : std::vector<Marks>();
  if (!resident_) {
    all.resize(graph::pieces_of(window.count, marks_size));
    HostMachine::each(1, all.size(), 4 * marks_size, Mark<Choice>{pairs(), choice, all.data()});
  }
  Survey found;
  for (u64 first = window.first; const Marks& marks : all) {
    for (u64 rest = marks.chosen; rest != 0; rest &= rest - 1)
      found.open.push_back(first + std::countr_zero(rest));
    found.vague |= marks.vague;
    found.misrounded |= marks.misrounded;
    first += marks_size;
  }
  if (resident_) hold(found.open);
  return found;
}

Survey Truth::survey() {
  constexpr u64 samples = 1024;
  std::vector<u64> indices(samples);
  for (u64 k = 0; k < samples; ++k) indices[k] = window.first + (k * window.count / samples);
  if (resident_) hold(indices);
  Unsettled rule;
  for (const u64 index : indices) {
    const DoubleDouble x = (*this)[index];
    if (is_finite(x.high) && x.radius < magnitude(x.high)) rule.typical += magnitude(x.high) / samples;
  }
  Survey found = choose(rule);
  found.rule = rule;
  return found;
}

std::vector<u64> Truth::reaching(Reaching choice) { return choose(choice).open; }

// An estimate that has left binary64's range says nothing, unless the output agrees.
void Truth::take_as_estimate() {
  move_to_host();
  estimated = true;
  parallel_chunks(window.count, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      DoubleDouble& x = values_.values()[i];
      const double got = (*got_)[window.first + i];
      if (is_finite(x.high) || x.high == got || (is_nan(x.high) && is_nan(got))) x.radius = 0;
    }
  });
}

}  // namespace ulplab::judge
