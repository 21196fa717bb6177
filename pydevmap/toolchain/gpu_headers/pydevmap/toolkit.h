// Comes before a file that is read with NVIDIA's headers, and adds what clang's wrapper lacks.
#pragma once
#pragma clang system_header

// The C++ library would use the host's widest type, which clang before 19 refuses on the device.
#undef __FLOAT128__
#undef __SIZEOF_FLOAT128__
#if __clang_major__ < 22
#define _NV_RSQRT_SPECIFIER
#endif
#include <__clang_cuda_runtime_wrapper.h>

extern "C" __device__ inline void __assertfail(const char *, const char *, unsigned, const char *,
                                               size_t) {
  __builtin_trap();
}

#include "extremes.h"
#include "memory.h"
