// What half and bfloat16 share: arithmetic by way of float, and pairs.
#pragma once
#pragma clang system_header
#include "gpu.h"

#define PYDEVMAP_BOTH __host__ __device__ inline
#define PYDEVMAP_HALF_OPERATOR(H, H2, op, name)                                                    \
  PYDEVMAP_BOTH H name(H a, H b) { return float(a) op float(b); }                                  \
  PYDEVMAP_BOTH H2 name##2(H2 a, H2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }                \
  template <int = 0> PYDEVMAP_BOTH H &operator op##=(H &a, H b) { return a = name(a, b); }         \
  template <int = 0> PYDEVMAP_BOTH H2 operator op(H2 a, H2 b) { return name##2(a, b); }            \
  template <int = 0> PYDEVMAP_BOTH H2 &operator op##=(H2 &a, H2 b) { return a = a op b; }
#define PYDEVMAP_HALVES(H, H2, word)                                                               \
  struct __align__(4) H2 { H x, y; };                                                              \
  PYDEVMAP_HALF_OPERATOR(H, H2, +, __hadd) PYDEVMAP_HALF_OPERATOR(H, H2, -, __hsub)                \
  PYDEVMAP_HALF_OPERATOR(H, H2, *, __hmul) PYDEVMAP_HALF_OPERATOR(H, H2, /, __hdiv)                \
  PYDEVMAP_BOTH H __hfma(H a, H b, H c) { return float(a) * float(b) + float(c); }                 \
  PYDEVMAP_BOTH H2 __hfma2(H2 a, H2 b, H2 c) { return a * b + c; }                                 \
  PYDEVMAP_BOTH float __##word##2float(H a) { return a; }                                          \
  PYDEVMAP_BOTH H __float2##word(float a) { return a; }                                            \
  PYDEVMAP_BOTH H __float2##word##_rn(float a) { return a; }                                       \
  PYDEVMAP_BOTH H2 __float2##word##2_rn(float a) { return {a, a}; }                                \
  PYDEVMAP_BOTH H2 __floats2##word##2_rn(float a, float b) { return {a, b}; }                      \
  PYDEVMAP_BOTH H2 __float22##word##2_rn(float2 a) { return {a.x, a.y}; }                          \
  PYDEVMAP_BOTH H2 __halves2##word##2(H a, H b) { return {a, b}; }                                 \
  PYDEVMAP_BOTH float2 __##word##22float2(H2 a) { return {a.x, a.y}; }                             \
  PYDEVMAP_BOTH float __low2float(H2 a) { return a.x; }                                            \
  PYDEVMAP_BOTH float __high2float(H2 a) { return a.y; }
