#pragma once
#pragma clang system_header
#include <pydevmap/halves.h>

struct __nv_bfloat16 {
  unsigned short __bits;
  __nv_bfloat16() = default;
  template <class T, class = typename std::enable_if<std::is_arithmetic<T>::value>::type>
  __host__ __device__ __nv_bfloat16(T number)
      : __bits(__builtin_bit_cast(unsigned, float(number)) >> 16) {}
  __host__ __device__ operator float() const {
    return __builtin_bit_cast(float, unsigned(__bits) << 16);
  }
};
PYDEVMAP_HALVES(__nv_bfloat16, __nv_bfloat162, bfloat16)
typedef __nv_bfloat16 nv_bfloat16, __hip_bfloat16;
typedef __nv_bfloat162 nv_bfloat162, __hip_bfloat162;
