// Accuracy is not precision: all of these give 24 bits, and few of those may be right.
#include <cmath>
#include <numbers>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "experiments/ieee/cases.hpp"
#include "experiments/ieee/groups.hpp"
#include "kernels/ieee/approximations.hpp"

namespace ulplab::ieee {
namespace {

constexpr double u = f32.unit_roundoff();

Check approximation(const char* subject, Real meaning, Probe probe, BoundCheck bound, u64 work = 0) {
  const bool sine = meaning == Real::sin;
  return {.subject = subject,
          .format = f32,
          .probe = std::move(probe),
          .cases =
              [=](u64 seed) {
                return uniform_cases(f32, sine ? 0 : 1, sine ? std::numbers::pi / 2 : 2, work, seed);
              },
          .operands = f32,
          .arity = arity(meaning),
          .truth = truth_of(meaning, f32),
          .bounds = {std::move(bound)}};
}

// A host function of x and of the amount of work, which is the third word.
std::function<u64(Operands)> with_work(float (*function)(float, u64)) {
  return [function](Operands words) {
    return std::bit_cast<u32>(function(std::bit_cast<float>(static_cast<u32>(words[0])), words[2]));
  };
}

// A step turns a relative error e into e^2, and rounds the residual and the result.
void add_newton(std::vector<Check>& checks, const char* subject, const Probe& probe, double error,
                u64 most_steps) {
  for (u64 steps = 0; steps <= most_steps; ++steps) {
    checks.push_back(approximation(
        subject, Real::reciprocal, probe,
        {.measure = Measure::relative, .limit = error, .source = "each step squares the error"}, steps));
    checks.back().params["steps"] = steps;
    error = ((error * error) + (u * error * (1 + error)) + u) * (1 + u);
  }
}

}  // namespace

std::vector<Check> approximation_checks() {
  std::vector<Check> checks{approximation(
      "approximate divide", Real::divide, {"bits(__fdividef(F32(x), F32(y)))"},
      {.measure = Measure::steps, .limit = 2, .source = "CUDA C++ Programming Guide 13.0, ch. 17"})};

  // A GPU's estimate is documented to be within a step, and that of x86's rcpss within 1.5 * 2^-12.
  Probe hardware{
      R"(bits(newton_reciprocal(F32(x), [&] { float r; asm("rcp.approx.f32 %0, %1;" : "=f"(r) : "f"(F32(x))); return r; }(), z)))"};
#ifdef __SSE__
  hardware.host = with_work([](float x, u64 steps) {
    return newton_reciprocal(x, _mm_cvtss_f32(_mm_rcp_ss(_mm_set_ss(x))), steps);
  });
#endif
  add_newton(checks, "reciprocal from the hardware's estimate", hardware, 0x1.8p-12, 2);
  add_newton(
      checks, "reciprocal from a line",
      {"bits(newton_reciprocal(F32(x), linear_reciprocal(F32(x)), z))",
       with_work([](float x, u64 steps) { return newton_reciprocal(x, linear_reciprocal(x), steps); })},
      (1.0 / 17) + (6 * u), 4);

  // On [0, pi/2], the series is off by less than its next term. Each term passes through at most 2k
  // roundings, and the terms' sizes add up to less than sinh(pi/2) < 2.31.
  constexpr double sizes = 2.31;
  constexpr double end = (std::numbers::pi / 2) * (1 + u);
  double next_term = end;
  for (u64 terms = 1; terms <= 9; ++terms) {
    const auto k = static_cast<double>(terms);
    next_term *= end * end / (2 * k * ((2 * k) + 1));
    checks.push_back(approximation(
        "sine polynomial", Real::sin,
        {"bits(taylor_sine(F32(x), z))", with_work([](float x, u64 n) { return taylor_sine(x, n); })},
        {.measure = Measure::absolute,
         .limit = next_term + (2 * k * u * sizes),
         .source = "the next term, and the roundings"},
        terms));
    checks.back().params["terms"] = terms;
  }
  return checks;
}

}  // namespace ulplab::ieee
