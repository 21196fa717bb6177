/* The kernels that measure and check a profile: OpenCL C for a device, and C with OpenMP for the
 * host. Each takes two arrays and a number, and is item X of row Y. */

#ifndef _OPENMP
#define KERNEL(name) kernel void name(global const float *a, global float *b, int n)
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
#else
typedef float float16 __attribute__((ext_vector_type(16)));
typedef double double8 __attribute__((ext_vector_type(8)));
#define cl_khr_fp64 1
#define sqrt __builtin_sqrtf
#define exp __builtin_expf
#define ITEM(name) \
  __attribute__((always_inline)) static inline void name##_item( \
      const float *restrict a, float *restrict b, int n, int X, int Y)
#define KERNEL(name) \
  ITEM(name); \
  void name(const float *a, float *b, int n, int width, int height, int threads) { \
    if (height == 1) { \
      _Pragma("omp parallel for num_threads(threads)") \
      for (int x = 0; x < width; x++) name##_item(a, b, n, x, 0); \
      return; \
    } \
    _Pragma("omp parallel for num_threads(threads)") \
    for (int y = 0; y < height; y++) \
      for (int x = 0; x < width; x++) name##_item(a, b, n, x, y); \
  } \
  ITEM(name)
#endif

/* Probes: each finds one figure. */

KERNEL(empty) { if (n < 0) b[X] = 0; }

KERNEL(stream) { b[X] = a[X] + 1; }

/* Each read is from another line of a window of 256 KiB. */
KERNEL(lines) {
  float s = 0, t = 0;
  for (int k = 0; k < n; k += 2) {
    s += a[(X * 528 + k * 592) & 65535];
    t += a[(X * 528 + k * 592 + 592) & 65535];
  }
  b[X] = s + t;
}

KERNEL(steps) {
  float s = 0;
  for (int k = 0; k < n; k++) s += a[k & 255] * a[(k + X) & 511];
  b[X] = s;
}

/* Four vectors of unequal lanes keep every floating-point unit busy. */
#define CHAINS(vector) \
  vector f = (vector)(a[X & 255]), p = lanes, q = p + 1, r = p + 2, s = p + 3; \
  for (int k = 0; k < n; k++) p = p * f + f, q = q * f + f, r = r * f + f, s = s * f + f; \
  p += q + r + s
#define SUM4(v) ((v).s0 + (v).s1 + (v).s2 + (v).s3)
#define SUM8(v) (SUM4((v).lo) + SUM4((v).hi))

KERNEL(floats) {
  float16 lanes = {0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60};
  CHAINS(float16);
  b[X] = SUM8(p.lo) + SUM8(p.hi);
}

#ifdef cl_khr_fp64
KERNEL(doubles) {
  double8 lanes = {0, 4, 8, 12, 16, 20, 24, 28};
  CHAINS(double8);
  b[X] = SUM8(p);
}
#endif

/* Checks: ordinary kernels, from which no figure is taken. */

KERNEL(scale) { b[X] = 3 * a[X] - 1; }

KERNEL(blur) {
  int at = Y * n + X;
  if (X > 0 && Y > 0 && X < n - 1 && Y < n - 1)
    b[at] = (a[at] + a[at - 1] + a[at + 1] + a[at - n] + a[at + n]) * 0.2f;
}

KERNEL(transpose) { b[Y * n + X] = a[X * n + Y]; }

KERNEL(square) {
  float s = 0;
  for (int k = 0; k < n; k++) s += a[Y * n + k] * a[k * n + X];
  b[Y * n + X] = s;
}

KERNEL(potential) {
  float here = a[X], s = 0;
  for (int k = 0; k < n; k++) s += 1 / sqrt((a[k] - here) * (a[k] - here) + 0.01f);
  b[X] = s;
}

KERNEL(series) {
  float x = a[X], s = 0;
  for (int k = 1; k <= 48; k++) s += exp(-x * k) / k;
  b[X] = s;
}
