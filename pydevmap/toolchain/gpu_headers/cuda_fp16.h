#pragma once
#pragma clang system_header
#include <pydevmap/gpu.h>

struct __half {
  __fp16 __value;
  __half() = default;
  template <class T, class = typename std::enable_if<std::is_arithmetic<T>::value>::type>
  __host__ __device__ __half(T number) : __value(number) {}
  __host__ __device__ operator float() const { return __value; }
  __host__ __device__ __half &operator+=(__half b) { return __value += b.__value, *this; }
  __host__ __device__ __half &operator*=(__half b) { return __value *= b.__value, *this; }
};
typedef __half half;
__host__ __device__ inline float __half2float(half a) { return a; }
__host__ __device__ inline half __float2half(float a) { return a; }
__host__ __device__ inline half __float2half_rn(float a) { return a; }
__device__ inline half __hadd(half a, half b) { return a += b; }
__device__ inline half __hmul(half a, half b) { return a *= b; }
__device__ inline half __hfma(half a, half b, half c) { return (a *= b) += c; }
