// Tolerances in the sense of torch.testing.assert_close, |got - truth| <= atol + rtol |truth|, and what they
// let through.
#pragma once

#include "lab/record.hpp"

namespace ulplab {

struct Tolerance {
  double rtol = 0;
  double atol = 0;

  [[nodiscard]] bool admits(double size, double error) const {
    return error == 0 ||
           (is_finite(error) && is_finite(size) && error <= atol + (size > 0 ? rtol * size : 0));
  }
};

// That of a recorded row.
std::optional<Tolerance> tolerance_in(const Json& params);

// The largest error of a result in each quarter of a binade of |truth|. Envelopes merge in any order.
class Envelope {
 public:
  struct Point {
    double size = 0;
    double error = -1;
    u64 count = 0;

    void merge(const Point& other) {
      if (other.error > error || (other.error == error && other.size < size)) {
        size = other.size;
        error = other.error;
      }
      count += other.count;
    }
  };

  Envelope() = default;
  explicit Envelope(std::optional<Tolerance> given) : given_(given) {}

  // An infinite error is a special mismatch.
  void add(double size, double error, u64 count = 1) {
    if (given_ && !given_->admits(size, error)) ++outside_;
    if (!is_finite(size)) size = 0;
    if (bins_.empty()) [[unlikely]]
      bins_.resize(bin_count);
    bins_[bits_of(size) >> bin_shift].merge({size, error, count});
  }
  void merge(const Envelope& other);

  // How many elements the given tolerance rejects.
  [[nodiscard]] u64 outside() const { return outside_; }
  [[nodiscard]] std::vector<Point> points() const;

  static constexpr int bin_shift = 50;

 private:
  static constexpr size_t bin_count = size_t{1} << (63 - bin_shift);
  std::optional<Tolerance> given_;
  std::vector<Point> bins_;
  u64 outside_ = 0;
};

struct NamedEnvelope {
  std::string name;
  Envelope errors;
};

// An output passes within this many times the honest error.
inline constexpr double honest_margin = 4;

struct ToleranceStudy {
  Format format;
  std::optional<Tolerance> given;
  std::vector<NamedEnvelope> honest;
  Envelope allowed;  // The honest error with its margin.
  std::vector<NamedEnvelope> planted;

  // A row's details.tolerance, but for what concerns the output itself.
  [[nodiscard]] Json json() const;

  // That part.
  [[nodiscard]] Json of_output(const Envelope& errors) const;
};

// The next narrower precision, with the range of f32 so that only precision is at stake.
struct Narrower {
  Format format;
  const char* name;
};
std::optional<Narrower> narrower_than(Format format);

}  // namespace ulplab
