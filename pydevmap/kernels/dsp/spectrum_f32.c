/* The magnitude of each bin of a complex spectrum. */
#define FLOAT_DATA 1
#include "../kernel.h"

enum { N = WORDS / 3 };
float re[N] ARRAY, im[N] ARRAY, amplitude[N] ARRAY;

void setup(void) {
  FILL(re, -128, 256);
  FILL(im, -128, 256);
}

void kernel(void) {
#pragma omp parallel for
  for (int k = 0; k < N; k++)
    amplitude[k] = __builtin_sqrtf(re[k] * re[k] + im[k] * im[k]);
}

unsigned checksum(void) { return HASH(amplitude); }
