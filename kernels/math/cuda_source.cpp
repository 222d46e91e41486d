#include "kernels/math/cuda_source.hpp"

#include <fmt/format.h>

#include "kernels/math/formula_screen.hpp"
#include "kernels/math/spelling.hpp"
#include "lab/names.hpp"
#include "lab/parallel.hpp"

namespace ulplab::math {
namespace {

constexpr auto catalogue_text = R"({include}
using Value = {type};
using Word = {word};
__device__ __forceinline__ Value value_of(Word bits) {{ return {from_bits}(bits); }}
__device__ __forceinline__ Word word_of(Value value) {{ return {to_bits}(value); }}
__device__ __forceinline__ Word subject(Word x_bits, Word y_bits) {{
  [[maybe_unused]] const auto x = {argument}(x_bits), y = {argument}(y_bits);
  return word_of({expression});
}}
)";

constexpr auto kernels_text = R"(#include "kernels/math/subject_kernel.cuh"
{definition}
extern "C" __global__ void run_subject(const ulplab::Tile* tiles, ulplab::TileOrder order, size_t stride, {word}* outputs) {{
  ulplab::math::run_tile<{subject}>(tiles[order[blockIdx.x]], outputs + blockIdx.x * stride);
}}
extern "C" __global__ void time_subject(const ulplab::Point* points, unsigned count, unsigned rounds,
                                        ulplab::u64 zero, {word}* sink) {{
  const ulplab::Point point = points[(blockIdx.x * blockDim.x + threadIdx.x) % count];
  ulplab::math::repeat_subject<{subject}>(point, rounds, {word}(zero), sink);
}}
)";

constexpr auto screen_text = R"(#include "kernels/math/screen_kernel.cuh"
#include "kernels/math/{header}"
using namespace ulplab;
using namespace ulplab::math;
__device__ __forceinline__ Enclosure truth_at(double x, double y) {{
{truth}
}}
extern "C" __global__ void __launch_bounds__(tile_threads, 2)
screen_outputs(const Tile* tiles, TileOrder order, size_t stride, const {word}* outputs, Focus focus,
               TileReport* reports, Case* cases, u64* case_count) {{
  constexpr Criteria criteria{{{format}, Real({meaning}), Rounding({rounding}), {flushes}, {relative}, {slope:a},
                              {saturate}, {argument}}};
  const u32 t = order[blockIdx.x];
  scan_tile<truth_at>(criteria, focus, tiles[t], t, outputs + blockIdx.x * stride, reports[t], cases, case_count);
}}
)";

}  // namespace

gpu::Source subject_source(const GpuSubject& subject, int architecture) {
  using fmt::arg;
  const char* const word = word_type(subject.criteria.format);
  const auto kernels = [&](const std::string& definition, const char* name) {
    return fmt::format(fmt::runtime(kernels_text), arg("definition", definition), arg("word", word),
                       arg("subject", name));
  };
  if (const auto& code = subject.code) {
    std::vector<std::string> flags = code->preprocessor;
    flags.insert(flags.end(), subject.flags.begin(), subject.flags.end());
    return {kernels(user::subject_text(*code), "ulplab_user::ulplab_subject"), architecture, flags,
            code->file ? gpu::Origin::file : gpu::Origin::expression};
  }
  const Spelling cuda = spelling(subject.criteria.format);
  return {
      kernels(fmt::format(fmt::runtime(catalogue_text), arg("include", cuda.include), arg("type", cuda.type),
                          arg("word", word), arg("from_bits", cuda.from_bits), arg("to_bits", cuda.to_bits),
                          arg("argument", spelling(subject.criteria.argument).from_bits),
                          arg("expression", subject.expression)),
              "subject"),
      architecture, subject.flags};
}

gpu::Source screen_source(const GpuSubject& subject, int architecture) {
  using fmt::arg;
  // f64 has no screen, so one kernel serves all its functions.
  const bool screened = subject.criteria.format != f64;
  const Criteria used = screened ? subject.criteria : Criteria{f64, Real::add};
  const bool formula = screened && subject.truth;
  const std::string truth =
      formula ? screen_statements(*subject.truth)
              : fmt::format("return screen<Real({})>(x, y, Rounding({}));", static_cast<int>(used.meaning),
                            static_cast<int>(used.rounding));
  return {fmt::format(fmt::runtime(screen_text), arg("header", formula ? "ball_functions.hpp" : "screen.hpp"),
                      arg("truth", truth), arg("word", word_type(used.format)),
                      arg("format", name_of(used.format)), arg("meaning", static_cast<int>(used.meaning)),
                      arg("rounding", static_cast<int>(used.rounding)), arg("flushes", used.flushes),
                      arg("relative", used.relative), arg("slope", used.slope),
                      arg("saturate", used.saturate), arg("argument", name_of(used.argument))),
          architecture,
          {},
          formula ? gpu::Origin::generated : gpu::Origin::built_in};
}

void precompile(std::span<const GpuSubject> subjects, int architecture) {
  parallel_for(2 * subjects.size(), 1, [&](size_t i) {
    const GpuSubject& subject = subjects[i / 2];
    gpu::compiled(i % 2 == 0 ? subject_source(subject, architecture) : screen_source(subject, architecture));
  });
}

}  // namespace ulplab::math
