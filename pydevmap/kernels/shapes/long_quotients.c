/* A 64-bit division, which is a library call. */
#include "shape.h"

enum { N = BYTES / 64 };
int x[N] ARRAY, y[N] ARRAY;
int n;

void setup(void) {
  n = N;
  FILL_ANY(x, -9000, 18000);
  FILL_ANY(y, 1000, 90000);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    x[i] = x[i] * 16777216LL / y[i];
}

unsigned checksum(void) { return HASH(x); }
