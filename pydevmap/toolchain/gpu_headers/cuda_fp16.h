#pragma once
#pragma clang system_header
#include <pydevmap/halves.h>

struct __half {
  __fp16 __value;
  __half() = default;
  template <class T, class = typename std::enable_if<std::is_arithmetic<T>::value>::type>
  __host__ __device__ __half(T number) : __value(number) {}
  __host__ __device__ operator float() const { return __value; }
};
PYDEVMAP_HALVES(__half, __half2, half)
typedef __half half;
typedef __half2 half2;
