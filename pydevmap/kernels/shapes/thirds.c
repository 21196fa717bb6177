/* A division that the optimiser may turn into a multiplication. */
#include "shape.h"

enum { N = BYTES / 8 };
float x[N] ARRAY, y[N] ARRAY;
int n;

void setup(void) {
  n = N;
  FILL_ANY(x, -90, 180);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma clang fp reciprocal(on)
    y[i] = x[i] / 3;
  }
}

unsigned checksum(void) { return HASH(y); }
