#include "kernels/math/gpu_source.hpp"

#include <fmt/format.h>

#include "lab/names.hpp"
#include "lab/parallel.hpp"

namespace ulplab::math {
namespace {

// How CUDA spells a format and the conversions between its values and their bits.
struct Spelling {
  const char* include;
  const char* type;
  const char* from_bits;
  const char* to_bits;
};

Spelling spelling(Format format) {
  if (format == f64) return {"", "double", "__longlong_as_double", "__double_as_longlong"};
  if (format == f16) return {"#include <cuda_fp16.h>", "__half", "__ushort_as_half", "__half_as_ushort"};
  if (format == bf16)
    return {"#include <cuda_bf16.h>", "__nv_bfloat16", "__ushort_as_bfloat16", "__bfloat16_as_ushort"};
  if (format == f32) return {"", "float", "__uint_as_float", "__float_as_uint"};
  // The rest have no arithmetic, and a value is its word.
  return {format == tf32 ? "" : "#include <cuda_fp4.h>", "unsigned", "", ""};
}

const char* word(Format format) { return format == f64 ? "ulplab::u64" : "ulplab::u32"; }

constexpr auto subject_text = R"({include}
#include "kernels/math/subject_kernel.cuh"
using Value = {type};
using Word = {word};
__device__ __forceinline__ Value value_of(Word bits) {{ return {from_bits}(bits); }}
__device__ __forceinline__ Word word_of(Value value) {{ return {to_bits}(value); }}
__device__ __forceinline__ Word subject(Word x_bits, Word y_bits) {{
  [[maybe_unused]] const auto x = {argument}(x_bits), y = {argument}(y_bits);
  return word_of({expression});
}}
extern "C" __global__ void run_subject(const ulplab::Tile* tiles, size_t stride, Word* outputs) {{
  ulplab::math::run_tile<subject>(tiles[blockIdx.x], outputs + blockIdx.x * stride);
}}
extern "C" __global__ void time_subject(const ulplab::Point* points, unsigned count, unsigned rounds,
                                        ulplab::u64 zero, Word* sink) {{
  const ulplab::Point point = points[(blockIdx.x * blockDim.x + threadIdx.x) % count];
  ulplab::math::repeat_subject<subject>(point, rounds, Word(zero), sink);
}}
)";

constexpr auto screen_text = R"(#include "kernels/math/screen_kernel.cuh"
using namespace ulplab;
using namespace ulplab::math;
extern "C" __global__ void __launch_bounds__(tile_threads, 2)
screen_outputs(const Tile* tiles, u32 first, size_t stride, const {word}* outputs, Focus focus,
               TileReport* reports, Case* cases, u64* case_count) {{
  constexpr Criteria criteria{{{format}, Real({meaning}), Rounding({rounding}), {flushes}, {relative}, {slope:a},
                              {saturate}, {argument}}};
  const u32 t = first + blockIdx.x;
  scan_tile<criteria.meaning>(criteria, focus, tiles[t], t, outputs + blockIdx.x * stride, reports[t], cases,
                              case_count);
}}
)";

}  // namespace

gpu::Source subject_source(const GpuSubject& subject, int architecture) {
  using fmt::arg;
  const Format format = subject.criteria.format;
  const Spelling cuda = spelling(format);
  return {
      fmt::format(fmt::runtime(subject_text), arg("include", cuda.include), arg("type", cuda.type),
                  arg("word", word(format)), arg("from_bits", cuda.from_bits), arg("to_bits", cuda.to_bits),
                  arg("argument", spelling(subject.criteria.argument).from_bits),
                  arg("expression", subject.expression)),
      architecture, subject.flags};
}

gpu::Source screen_source(const Criteria& criteria, int architecture) {
  using fmt::arg;
  // f64 has no screen, so one kernel serves all its functions.
  const Criteria used = criteria.format == f64 ? Criteria{f64, Real::add} : criteria;
  return {fmt::format(fmt::runtime(screen_text), arg("word", word(used.format)),
                      arg("format", name_of(used.format)), arg("meaning", static_cast<int>(used.meaning)),
                      arg("rounding", static_cast<int>(used.rounding)), arg("flushes", used.flushes),
                      arg("relative", used.relative), arg("slope", used.slope),
                      arg("saturate", used.saturate), arg("argument", name_of(used.argument))),
          architecture,
          {}};
}

void precompile(std::span<const GpuSubject> subjects, int architecture) {
  parallel_for(2 * subjects.size(), 1, [&](size_t i) {
    const GpuSubject& subject = subjects[i / 2];
    gpu::compiled(i % 2 == 0 ? subject_source(subject, architecture)
                             : screen_source(subject.criteria, architecture));
  });
}

}  // namespace ulplab::math
