#include "kernels/user/code.hpp"

#include <fmt/format.h>

#include "kernels/math/catalogue.hpp"
#include "kernels/math/spelling.hpp"
#include "lab/formula/parse.hpp"

namespace ulplab::user {
namespace {

constexpr std::array traced_formats{f64, f32, f16, bf16};

// The narrow headers take longer to compile than all the rest.
bool needs(const Code& code, Format format) {
  const char* const name = format == f16 ? "half" : "bfloat16";
  return code.format == format || format.bits() > 16 || code.file ||
         code.expression.find(name) != std::string::npos;
}

// NVRTC has the functions of <cmath>, but not their namespace, nor the overloads that take an integer or
// mixed types as doubles.
std::string cmath_for_nvrtc(const std::string& expression) {
  std::string text = R"(#ifdef __CUDACC_RTC__
template <class... A> constexpr bool ulplab_doubles = ((sizeof(A) == 8 && A(0.5) != 0) && ...);
#define ULPLAB_PROMOTED(f) template <class... A> requires(((sizeof(A) > 2) && ...) && !ulplab_doubles<A...>) \
  __device__ double f(A... a) { return f(double(a)...); }
)";
  std::vector<std::string> names{"fabs", "fmin", "fmax", "fma", "copysign"};
  for (const math::Function& function : math::catalogue()) {
    if (function.format == f64 && function.expression.starts_with(function.name + "("))
      names.push_back(function.name);
  }
  for (const std::string& name : names) {
    if (mentions(expression, name)) text += fmt::format("ULPLAB_PROMOTED({})\n", name);
  }
  return text + (mentions(expression, "std") ? "#define std\n" : "") + "#endif\n";
}

std::string prelude(const Code& code) {
  std::string text = "#include \"ulplab/detail/portable.hpp\"\n";
  for (const Format format : traced_formats) {
    if (needs(code, format)) text += fmt::format("{}\n", math::spelling(format).include);
  }
  if (code.file) text += fmt::format("#include \"{}\"\n", *code.file);
  const auto define = [&](const char* name, const char* value) {
    if (mentions(code.expression, name))
      text += fmt::format("#ifndef {0}\n#define {0} {1}\n#endif\n", name, value);
  };
  for (const auto& [name, value] : named_constants) define(name, value);
  define("INFINITY", "__uint_as_float(0x7f800000)");
  define("NAN", "__uint_as_float(0x7fc00000)");
  return text + cmath_for_nvrtc(code.expression);
}

// The text has lines of its own, so that a compiler shows it as it was typed.
std::string function_of(const Code& code, const std::string& name, const std::string& text, bool part) {
  const char* const type =
      code.format.bits() == 16 && !code.native ? "float" : math::spelling(code.format).type;
  return fmt::format(
      "__device__ {0} auto {1}([[maybe_unused]] {2} x, [[maybe_unused]] {2} y) {{ return (\n#line 1 "
      "\"{3}\"\n{4}\n); }}\n"
      "#line 1 \"ulplab\"\n",
      part ? "__attribute__((noinline))" : "__forceinline__", name, type, part ? "a step" : code.option,
      text);
}

// Each part is compiled on its own, with nothing to share with the others.
std::string trace_text(const Code& code) {
  std::string text = R"(#ifndef ULPLAB_ENTRY
#define ULPLAB_ENTRY __global__
#endif
template <class T> __device__ T ulplab_keep(T v) { return v; }
__device__ __attribute__((noinline)) float ulplab_keep(float v) { volatile float w = v; return w; }
__device__ __attribute__((noinline)) double ulplab_keep(double v) { volatile double w = v; return w; }
template <class T> __device__ void ulplab_store(T v, ulplab::u64* w) { w[0] = 0; w[1] = __double_as_longlong(double(v)); }
)";
  for (size_t k = 1; k < traced_formats.size(); ++k) {
    const math::Spelling cuda = math::spelling(traced_formats[k]);
    if (needs(code, traced_formats[k]))
      text += fmt::format(
          "__device__ inline void ulplab_store({} v, ulplab::u64* w) {{ w[0] = {}; w[1] = {}(v); }}\n",
          cuda.type, k, cuda.to_bits);
  }
  std::string calls;
  for (size_t k = 0; k < code.parts.size(); ++k) {
    text += function_of(code, fmt::format("ulplab_part{}", k), code.parts[k], true);
    calls += fmt::format("ulplab_store(ulplab_part{0}({1}(Word(x)), {1}(Word(y))), words + {2});\n", k,
                         math::spelling(code.format).from_bits, 2 * k);
  }
  return fmt::format(
      "{}extern \"C\" ULPLAB_ENTRY void trace_subject(ulplab::u64 x, ulplab::u64 y, ulplab::u64* words) "
      "{{\n{}}}\n",
      text, calls);
}

}  // namespace

std::string subject_text(const Code& code) {
  const math::Spelling cuda = math::spelling(code.format);
  return fmt::format(
      "{0}namespace ulplab_user {{\nusing Word = {1};\n{2}"
      "__device__ __forceinline__ Word ulplab_subject(Word x, Word y) {{\n"
      "  return {3}(static_cast<{4}>(ulplab_expression({5}(x), {5}(y))));\n}}\n{6}}}\n",
      prelude(code), math::word_type(code.format),
      function_of(code, "ulplab_expression", code.expression, false), cuda.to_bits, cuda.type, cuda.from_bits,
      code.parts.empty() ? "" : trace_text(code));
}

std::vector<Part> parts_of(const std::vector<u64>& words) {
  std::vector<Part> parts;
  for (size_t k = 0; k < words.size(); k += 2) {
    const Format format = traced_formats.at(words[k]);
    parts.push_back({format, decode(format, words[k + 1])});
  }
  return parts;
}

}  // namespace ulplab::user
