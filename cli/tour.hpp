// What `ulplab all` runs.
#pragma once

#include <array>

#include "kernels/device/device.hpp"
#include "lab/record.hpp"

namespace ulplab::cli {

struct Stop {
  const char* name;
  const char* arguments;  // Parted by spaces.
  const char* on_gpu;     // More of them, which set the size.
  const char* on_cpu;
  const char* on_modest_gpu = on_gpu;

  // The full sizes want gigabytes, and keep an H100's f64 units busy for a minute.
  [[nodiscard]] const char* size_for(const Device& device) const {
    if (!device.gpu) return on_cpu;
    return device.gpu->f64_rate < h100_f64_rate / 8 || device.gpu->memory < size_t{10} << 30 ? on_modest_gpu
                                                                                             : on_gpu;
  }
};

inline constexpr auto tour = std::to_array<Stop>({
    {"math-sine", "math sinf __sinf", "", ""},
    {"math-pairs", "math expf __expf logf __logf tanhf __tanhf", "", ""},
    {"math-gelu",
     "math --expr 0.5f*x*(1+erff(x*0.70710678f)) --expr 0.5f*x*erfcf(-x*0.70710678f) --ref "
     "x/2*erfc(-x/sqrt(2))",
     "", "", "--samples 2^26"},
    {"math-catalogue", "math --all --no-binades", "", "--samples 2^15", "--samples 2^20"},
    {"sum-size", "sum --gen uniform", "--n 2^10:2^24:4", "--n 2^10:2^22:8"},
    {"sum-condition", "sum --cond 1:1e16:100", "", "--n 2^16"},
    {"sum-repeat", "sum --gen normal", "--algo atomic,cub,tree --repeat 200",
     "--algo sequential,tree,kahan --shuffle 200 --n 2^16"},
    {"sum-cost", "sum --gen normal", "--n 2^28", "--n 2^22", "--n 2^24"},
    {"ieee", "ieee", "", ""},
    {"ieee-formats", "ieee formats", "", ""},
    {"lu-growth", "lu --gen random --trials 5", "--n 16:1024", "--n 16:512"},
    {"lu-breakdown", "lu --gen wilkinson,foster --n 8:256", "", ""},
    {"lu-condition", "lu --cond 1:1e16:100 --format f64", "", ""},
    {"lu-kinds",
     "lu --gen dominant,random,hilbert,tiny-pivot,zero-pivot,wilkinson,foster --n 60 --format f64", "", ""},
    {"lu-refine", "lu --cond 1e4 --n 500 --refine 4", "", ""},
    {"lu-cost", "lu --gen random", "--n 4096", "--n 1000", "--n 2048"},
    {"matmul-length", "matmul --gen uniform --m 64 --n 64 --k 16:16384:4", "", ""},
    {"matmul-cost", "matmul --gen normal", "--m 4096 --n 4096 --k 4096", "", "--m 1024 --n 1024 --k 1024"},
    {"matmul-probe", "matmul --probe", "", "--mode h100-tf32,h100-f16,h100-bf16,h100-e4m3,h100-e5m2"},
    {"quantize-outlier",
     "quantize [0.11,-0.27,0.35,0.08,-0.52,0.19,-0.04,7.4] --to fp8-row,mxfp8,mxfp4,nvfp4", "", ""},
    {"judge-dot", "judge dot [0.83899,0.54414,331420] [2274500,-4116000,1] --got 1078 --got 22.5", "", ""},
    {"compare-bf16", "compare [21.625]@bf16 [21.6865]@f32 --atol 0.06 --rtol 0", "", ""},
});

// Why the tour sets out to show this failing row, or null if the failure is news.
inline const char* reason_to_expect(const Json& row) {
  const std::string matrix = row["params"].value("gen", "");
  const bool by_columns =
      row["subject"] == "partial" || row["subject"] == "tournament" || row["subject"] == "cusolver";
  if (by_columns && (matrix == "wilkinson" || matrix == "foster"))
    return "partial pivoting explodes on this matrix";
  if (row["params"].value("op", "") == "dot" && row["subject"] == "1078")
    return "a TF32 result, as users have reported it";
  const auto known = [](const Json& bound) {
    return bound["verdict"] != "fail" || bound.value("known", false);
  };
  return std::ranges::all_of(row["bounds"], known) ? "a known finding" : nullptr;
}

}  // namespace ulplab::cli
