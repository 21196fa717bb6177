/* Multiplies int16 samples by a Q15 window. */
#include "shape.h"

enum { N = BYTES / 4 };
int16_t x[N] ARRAY, w[N] ARRAY, y[N] ARRAY;
int n;

void setup(void) {
  n = N;
  FILL_ANY(x, -9000, 18000);
  FILL_ANY(w, 0, 30000);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    y[i] = x[i] * w[i] >> 15;
}

unsigned checksum(void) { return HASH(y); }
