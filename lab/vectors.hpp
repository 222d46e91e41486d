// The baseline x86-64 has no FMA instruction and only 16-byte vectors.
#pragma once

namespace ulplab {

#ifdef __x86_64__
inline bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }

template <class Work>
[[gnu::target("avx2,fma"), gnu::flatten]] void with_avx2(const Work& work) {
  work();
}
#endif

// Calls work(), compiled for AVX2 and FMA where the processor has them. The bits are the same either way.
template <class Work>
void vectorized(const Work& work) {
#ifdef __x86_64__
  if (has_avx2()) {
    with_avx2(work);
    return;
  }
#endif
  work();
}

}  // namespace ulplab
