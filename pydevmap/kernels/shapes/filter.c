/* An int16 filter whose length is set at run time. */
#include "shape.h"

enum { N = BYTES / 16, TAPS = 7 };
int16_t x[N + TAPS] ARRAY, h[TAPS] ARRAY, y[N] ARRAY;
int n, taps;

void setup(void) {
  n = N, taps = TAPS;
  FILL_ANY(x, -900, 1800);
  FILL_ANY(h, -90, 180);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    int sum = 0;
    for (int k = 0; k < taps; k++)
      sum += h[k] * x[i + k];
    y[i] = sum >> 7;
  }
}

unsigned checksum(void) { return HASH(y); }
