// How CUDA spells a format, and the conversions between its values and their bits.
#pragma once

#include "ulplab/detail/format.hpp"

namespace ulplab::math {

struct Spelling {
  const char* include;
  const char* type;
  const char* from_bits;
  const char* to_bits;
};

inline Spelling spelling(Format format) {
  if (format == f64) return {"", "double", "__longlong_as_double", "__double_as_longlong"};
  if (format == f16) return {"#include <cuda_fp16.h>", "__half", "__ushort_as_half", "__half_as_ushort"};
  if (format == bf16)
    return {"#include <cuda_bf16.h>", "__nv_bfloat16", "__ushort_as_bfloat16", "__bfloat16_as_ushort"};
  if (format == f32) return {"", "float", "__uint_as_float", "__float_as_uint"};
  // The rest have no arithmetic, and a value is its word.
  return {format == tf32 ? "" : "#include <cuda_fp4.h>", "unsigned", "", ""};
}

// What holds a bit pattern.
inline const char* word_type(Format format) { return format == f64 ? "ulplab::u64" : "ulplab::u32"; }

}  // namespace ulplab::math
