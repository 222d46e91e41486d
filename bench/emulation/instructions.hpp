// Code in x and y for the instructions that the emulator models and the catalogue does not reach, or not with
// every kind of operand. An integer comes back in the low bits of the result, so that it is never a NaN.
#pragma once

#include <array>

namespace ulplab::bits {

// On the words X and Y of f32 arguments, and L, which is both.
inline constexpr std::array on_words{
    "(int)X / (int)(Y >> 20 | 1)",
    "X % (Y >> 9 | 1)",
    "(long long)L / (int)(Y | 1)",
    "L % (X | 1) >> 3",
    "__mulhi(X, Y)",
    "__umul64hi(L, L) >> 7",
    "__mul64hi(L, ~L) >> 9",
    "__clz(X & Y) + __clzll(L >> (Y & 63))",
    "__popc(X) + __popcll(L * L)",
    "__byte_perm(X, Y, X >> 3)",
    "__funnelshift_l(X, Y, X >> 2)",
    "__funnelshift_rc(X, Y, Y & 63)",
    "(short)X * (signed char)Y",
    "min((int)X, (int)Y) + max(X, Y) + abs((int)X >> 1)",
    "((long long)L >> (X & 63)) + (L << (Y & 63) >> 32)",
    R"([&] { int r; asm("{.reg .b32 t; add.cc.u32 t, %1, %2; madc.hi.cc.u32 t, %1, %2, t; addc.u32 %0, t, 1;}" : "=r"(r) : "r"(X), "r"(Y)); return r; }())",
    R"([&] { int r; asm("{.reg .b32 t; sub.cc.u32 t, %1, %2; subc.u32 %0, t, %1;}" : "=r"(r) : "r"(X), "r"(Y)); return r; }())",
    R"([&] { int r; asm("bfe.s32 %0, %1, %2, %3;" : "=r"(r) : "r"(X), "r"(Y & 63), "r"(Y >> 6 & 63)); return r; }())",
    R"([&] { int r; asm("bfi.b32 %0, %1, %2, %3, %4;" : "=r"(r) : "r"(X), "r"(Y), "r"(Y & 63), "r"(X & 63)); return r; }())",
    R"([&] { int r; asm("lop3.b32 %0, %1, %2, %3, 0x9c;" : "=r"(r) : "r"(X), "r"(Y), "r"(X * Y)); return r; }())",
    R"([&] { int r; asm("prmt.b32 %0, %1, %2, %3;" : "=r"(r) : "r"(X), "r"(Y), "r"(X >> 4)); return r; }())",
    "[&] { signed char t[16]; for (int k = 0; k < 16; ++k) t[k] = X >> k; t[Y & 15] += 3; return t[X & 15] * "
    "t[Y >> 4 & 15]; }()",
    "__float2int_rn(x) + 3 * __float2uint_ru(y)",
    "__float2ll_rd(x) >> 13 ^ __float2ull_rz(y) >> 35",
    "__double2int_rz(x * 1e3) + __double2uint_rn(y * 1e-3)",
    "__double2ll_ru((double)x * y) >> 32",
    "__float_as_uint(__ll2float_rz(L)) + __float_as_uint(__uint2float_ru(X))",
    "__double2loint(__ull2double_rd(L))",
    "(x < y) + 2 * !(x >= y) + 4 * (x != y) + 8 * isnan(x) + 16 * isinf(y) + 32 * signbit(x)",
    "ilogbf(x) + lroundf(y)"};

inline constexpr std::array on_singles{
    "__fmaf_rd(x, y, x)",
    "__fmaf_ru(x, x, -y)",
    "fmaf(x, y, 0x1p-126f)",
    "x * y * 0.5f",
    "fminf(x, y) - fmaxf(x, -y)",
    "__saturatef(x * y + x)",
    "__double2float_rz((double)x * y)",
    "(float)((double)x / y)",
    "nextafterf(x, y)",
    "ldexpf(x, (int)y)",
    "j1f(x) * y + 1",
    "1 / __expf(x)",
    "__fdividef(y, __fdividef(1, x))",
    "norm3df(x, y, 2)",
    "fabsf(x * x) * 0.5f",
    "fabsf(-x * x) - 1",
    "fabsf(x * x) + y",
    R"([&] { float r = x; int n = 2; asm("" : "+r"(n)); for (int k = 0; k < n; ++k) r *= y; return r - x; }())",
    "__fmul_rn(x * y, 1) - x",
    "(y * 0.25f / 7.3f) + hypotf(x, y)",
    "(x * y) + sqrtf(x)",
    "[&] { float r = x; _Pragma(\"unroll 1\") for (int k = 0; k < 9; ++k) r *= y; return r - 1; }()"};

inline constexpr std::array on_doubles{"__fma_rz(x, y, x)", "fmin(x, y) - fmax(x, -y)", "nextafter(x, y)",
                                       "yn(2, x)", "(double)(long long)x + (unsigned)y"};

// In f16 and in bf16. P is a pair of x and y, and Q one of y and x.
inline constexpr std::array on_halves{"__hfma(x, y, x)",
                                      "__hfma_relu(x, y, y)",
                                      "__hadd_sat(x, y)",
                                      "__hmin_nan(x, y) - __hmax(x, -y)",
                                      "hfloor(x) + hrint(y)",
                                      "Value((double)x * (double)y)",
                                      "Value((int)x + 3)",
                                      "(P * Q + P).x",
                                      "__hsub2(P, __habs2(Q)).y",
                                      "h2exp(P).y",
                                      "h2tanh_approx(P).x",
                                      "__hlt2(P, Q).y",
                                      "x * y * Value(1) - x",
                                      "x * Value(-1) - x * y",
                                      "decltype(P)(x * y, x * x).x - x",
                                      "(decltype(P)((P * Q).x, (P * Q).y) - P).x",
                                      "(P * Q).y - x",
                                      "Value(__hbge2(P, Q) + 2 * __hneu(x, y))"};

}  // namespace ulplab::bits
