/* Scales int32 sums down to saturated int8. */
#include "shape.h"

enum { N = BYTES / 8 };
int x[N] ARRAY;
int8_t y[N] ARRAY;
int n;

void setup(void) {
  n = N;
  FILL_ANY(x, -9000, 18000);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    int value = x[i] * 77 >> 12;
    y[i] = value < -128 ? -128 : value > 127 ? 127 : value;
  }
}

unsigned checksum(void) { return HASH(y); }
