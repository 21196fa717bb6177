// Both toolkits have min and max for any mix of numbers, on the host too. A program's own
// template of the same name must not make a call ambiguous, so these are plain overloads.
#pragma clang system_header

#define PYDEVMAP_EXTREMES(where, A, B)                                                             \
  where inline auto min(A a, B b)->decltype(a + b) { return __pydevmap_min<decltype(a + b)>(a, b); } \
  where inline auto max(A a, B b)->decltype(a + b) { return __pydevmap_max<decltype(a + b)>(a, b); }
template <class T> __host__ __device__ T __pydevmap_min(T a, T b) {
  return __builtin_elementwise_min(a, b);
}
template <class T> __host__ __device__ T __pydevmap_max(T a, T b) {
  return __builtin_elementwise_max(a, b);
}
#ifndef __HIP__
#ifdef __CLANG_CUDA_RUNTIME_WRAPPER_H__
#define PYDEVMAP_WHERE __host__ // Clang takes only the device's from the toolkit.
#else
#define PYDEVMAP_WHERE __host__ __device__
#endif
#define PYDEVMAP_MIXED_EXTREMES(A, B)                                                              \
  PYDEVMAP_EXTREMES(PYDEVMAP_WHERE, A, B)                                                     \
  PYDEVMAP_EXTREMES(PYDEVMAP_WHERE, B, A) PYDEVMAP_EXTREMES(PYDEVMAP_WHERE, B, B)
PYDEVMAP_EXTREMES(__host__, int, int)
PYDEVMAP_EXTREMES(PYDEVMAP_WHERE, long, long)
PYDEVMAP_EXTREMES(PYDEVMAP_WHERE, long long, long long)
PYDEVMAP_EXTREMES(PYDEVMAP_WHERE, float, float)
PYDEVMAP_MIXED_EXTREMES(int, unsigned)
PYDEVMAP_MIXED_EXTREMES(long, unsigned long)
PYDEVMAP_MIXED_EXTREMES(long long, unsigned long long)
PYDEVMAP_MIXED_EXTREMES(float, double)
#endif
