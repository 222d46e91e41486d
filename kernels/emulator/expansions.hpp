// What ptxas makes of the approximate instructions that the hardware lacks, written as PTX in d, a and b. The
// unit itself flushes subnormals, so these scale around it. A last product without a rounding may be fused.
#pragma once

#include <array>
#include <string_view>

namespace ulplab::emulator {

struct Expansion {
  std::string_view name;
  std::string_view text;
};

// 0f00800000 is 2^-126, 0f7E800000 is 2^126, and 0f4B800000 is 2^24.
inline constexpr auto expansions = std::to_array<Expansion>({
    {"rcp.approx.f32", R"(
      .reg .f32 t, s; .reg .pred small, large;
      abs.f32 t, a; setp.lt.f32 small, t, 0f00800000; setp.gt.f32 large, t, 0f7E800000;
      selp.f32 s, 0f4B800000, 1.0, small; selp.f32 s, 0.25, s, large;
      mul.rn.f32 t, a, s; rcp.approx.ftz.f32 t, t; mul.f32 d, s, t;)"},
    {"rsqrt.approx.f32", R"(
      .reg .f32 t, s; .reg .pred small;
      abs.f32 t, a; setp.lt.f32 small, t, 0f00800000;
      mul.rn.f32 t, a, 0f4B800000; selp.f32 t, t, a, small; rsqrt.approx.ftz.f32 t, t;
      mul.rn.f32 s, t, 4096.0; selp.f32 d, s, t, small;)"},
    {"sqrt.approx.f32", R"(
      .reg .f32 t, s; .reg .pred small;
      abs.f32 t, a; setp.lt.f32 small, t, 0f00800000;
      mul.rn.f32 t, a, 0f4B800000; selp.f32 t, t, a, small; sqrt.approx.ftz.f32 t, t;
      mul.rn.f32 s, t, 0.000244140625; selp.f32 d, s, t, small;)"},
    {"ex2.approx.f32", R"(
      .reg .f32 t, s; .reg .pred small;
      setp.lt.f32 small, a, -126.0;
      mul.rn.f32 t, a, 0.5; selp.f32 t, t, a, small; ex2.approx.ftz.f32 t, t;
      mul.rn.f32 s, t, t; selp.f32 d, s, t, small;)"},
    {"lg2.approx.f32", R"(
      .reg .f32 t, s; .reg .pred small;
      abs.f32 t, a; setp.lt.f32 small, t, 0f00800000;
      mul.rn.f32 t, a, 0f4B800000; selp.f32 t, t, a, small; lg2.approx.ftz.f32 t, t;
      add.rn.f32 s, t, -24.0; selp.f32 d, s, t, small;)"},
    {"sin.approx.f32", "sin.approx.ftz.f32 d, a;"},
    {"cos.approx.f32", "cos.approx.ftz.f32 d, a;"},
    {"div.approx.ftz.f32", ".reg .f32 t; rcp.approx.ftz.f32 t, b; mul.ftz.f32 d, a, t;"},
    {"div.approx.f32", R"(
      .reg .f32 t, s; .reg .pred small;
      abs.f32 t, b; setp.lt.f32 small, t, 0f00800000;
      mul.rn.f32 t, b, 0f4B800000; selp.f32 t, t, b, small;
      mul.rn.f32 s, a, 0f4B800000; selp.f32 s, s, a, small;
      rcp.approx.ftz.f32 t, t; mul.f32 d, s, t;)"},
    {"div.full.ftz.f32", R"(
      .reg .f32 t, s; .reg .pred large;
      abs.f32 t, b; setp.gt.f32 large, t, 0f7E800000;
      mul.rn.ftz.f32 t, b, 0.25; selp.f32 t, t, b, large;
      mul.rn.ftz.f32 s, a, 0.25; selp.f32 s, s, a, large;
      div.approx.ftz.f32 d, s, t;)"},
    {"div.full.f32", R"(
      .reg .f32 t, s; .reg .pred large;
      abs.f32 t, b; setp.gt.f32 large, t, 0f7E800000;
      mul.rn.f32 t, b, 0.25; selp.f32 t, t, b, large;
      mul.rn.f32 s, a, 0.25; selp.f32 s, s, a, large;
      div.approx.f32 d, s, t;)"},
    // From the seed r, with e = 1 - x r^2, one step gives r (1 + e / 2 + 3 e^2 / 8). The seed is right as it
    // is where it is 0 or infinite.
    {"rsqrt.approx.f64", R"(
      .reg .f64 x, r, e, t; .reg .pred small, exact; parted;
      abs.f64 t, a; setp.lt.f64 small, t, 0d0010000000000000;
      mul.rn.f64 x, a, 0d4350000000000000; selp.f64 x, x, a, small;
      rsqrt.approx.ftz.f64 r, x;
      mul.rn.f64 e, r, r; neg.f64 e, e; fma.rn.f64 e, x, e, 1.0;
      fma.rn.f64 t, e, 0.375, 0.5; mul.rn.f64 e, r, e; fma.rn.f64 t, t, e, r;
      mul.rn.f64 e, t, 134217728.0; selp.f64 t, e, t, small;
      setp.eq.f64 exact, r, 0.0; setp.eq.or.f64 exact, a, 0.0, exact; selp.f64 t, r, t, exact;
      setp.lt.f64 exact, a, 0.0; selp.f64 t, 0dFFF8000000000000, t, exact;
      setp.nan.f64 exact, a, a; add.rn.f64 e, a, a; selp.f64 d, e, t, exact;)"},
    // Adding half of the last place rounds ties away. To saturate, it takes a whole place from what is not
    // finite.
    {"cvt.rna.tf32.f32", R"(
      .reg .b32 t; .reg .pred finite;
      abs.f32 t, a; setp.lt.f32 finite, t, 0f7F800000;
      add.u32 t, a, 0x1000; selp.b32 t, t, a, finite; and.b32 d, t, 0xffffe000;)"},
    {"cvt.rna.satfinite.tf32.f32", R"(
      .reg .b32 t, s; .reg .pred finite;
      cvt.rna.tf32.f32 t, a; abs.f32 s, t; setp.lt.f32 finite, s, 0f7F800000;
      sub.u32 s, t, 0x2000; selp.b32 d, t, s, finite;)"},
    {"cvt.ftz.f64.f32", ".reg .f32 t; mul.rn.ftz.f32 t, a, 1.0; cvt.f64.f32 d, t;"},
    // A thread is alone with its memory. Here a and b are an address's two parts, and c is the term.
    {"atom.global.add.f32",
     ".reg .b64 p; .reg .f32 t; add.u64 p, a, b; ld.f32 d, [p]; add.rn.ftz.f32 t, d, c; st.f32 [p], t;"},
    {"atom.shared.add.f32",
     ".reg .b64 p; .reg .f32 t; add.u64 p, a, b; ld.f32 d, [p]; add.rn.f32 t, d, c; st.f32 [p], t;"},
    {"atom.global.add.f64",
     ".reg .b64 p; .reg .f64 t; add.u64 p, a, b; ld.f64 d, [p]; add.rn.f64 t, d, c; st.f64 [p], t;"},
});

}  // namespace ulplab::emulator
