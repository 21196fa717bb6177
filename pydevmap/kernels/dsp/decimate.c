/* A triangular low-pass filter, kept at every eighth sample. */
#include "../kernel.h"

enum { N = WORDS / 9 };
data x[8 * N] ARRAY, y[N] ARRAY;

void setup(void) { FILL(x, -128, 256); }

void kernel(void) {
#pragma omp parallel for
  for (int n = 0; n < N; n++)
    y[n] = x[8 * n] + 2 * x[8 * n + 1] + x[8 * n + 2];
}

unsigned checksum(void) { return HASH(y); }
