/* picolibc is built for cores without an FPU, and calls a function for each
   float operation. These stand in for libgcc's, and use the FPU. */
#include <stdint.h>

#define WEAK __attribute__((weak))

WEAK float __addsf3(float a, float b) { return a + b; }
WEAK float __subsf3(float a, float b) { return a - b; }
WEAK float __mulsf3(float a, float b) { return a * b; }
WEAK float __divsf3(float a, float b) { return a / b; }

WEAK int32_t __fixsfsi(float a) { return a; }
WEAK uint32_t __fixunssfsi(float a) { return a; }
WEAK float __floatsisf(int32_t a) { return a; }
WEAK float __floatunsisf(uint32_t a) { return a; }

/* The caller compares each result with 0 as it would compare a with b. */
WEAK int __eqsf2(float a, float b) { return a != b; }
WEAK int __nesf2(float a, float b) { return a != b; }
WEAK int __ltsf2(float a, float b) { return -(a < b); }
WEAK int __lesf2(float a, float b) { return !(a <= b); }
WEAK int __gtsf2(float a, float b) { return a > b; }
WEAK int __gesf2(float a, float b) { return -!(a >= b); }
WEAK int __unordsf2(float a, float b) { return __builtin_isunordered(a, b); }

WEAK float sqrtf(float a) { return __builtin_sqrtf(a); }
WEAK float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
