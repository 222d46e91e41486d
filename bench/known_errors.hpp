// The largest known errors of CUDA's binary64 functions, in ULP. Each was measured on an H100, with
// CUDA 13.0, at the input that Gladman, Innocente, Mather, Ozaki and Zimmermann give in "Accuracy of
// Mathematical Functions in Single, Double, Double Extended, and Quadruple Precision" (August 2026). The
// inputs are not here, and the search has no use of these.
#pragma once

#include <array>

namespace ulplab::bench {

struct KnownError {
  const char* function;
  double ulp;  // To 7 digits.
};

inline constexpr auto known_errors = std::to_array<KnownError>({
    {"acos", 1.523129},   {"acosh", 2.510876},      {"asinh", 2.283111},  {"atan", 1.762416},
    {"atan2", 1.766221},  {"atanh", 2.493898},      {"cos", 1.511976},    {"cosh", 1.397793},
    {"erfc", 4.503476},   {"exp", 0.9277415},       {"exp2", 0.9473739},  {"expm1", 1.175843},
    {"j0", 3.073516e+20}, {"lgamma", 5.106118e+15}, {"log", 0.5633531},   {"log1p", 1.5},
    {"log2", 1.300822},   {"pow", 1.837628},        {"sin", 1.511491},    {"sinpi", 1.510238},
    {"tan", 2.081307},    {"tanh", 1.473885},       {"tgamma", 10.05367}, {"y1", 1.162457e+21},
});

}  // namespace ulplab::bench
