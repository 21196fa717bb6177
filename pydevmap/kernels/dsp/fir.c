/* A 16-tap finite impulse response filter. */
#include "../kernel.h"

enum { TAPS = 16, N = WORDS / 2 - TAPS };
data x[N + TAPS] ARRAY, h[TAPS] ARRAY, y[N] ARRAY;

void setup(void) {
  FILL(x, -128, 256);
  FILL(h, -8, 16);
}

void kernel(void) {
#pragma omp parallel for
  for (int n = 0; n < N; n++) {
    data sum = 0;
    for (int k = 0; k < TAPS; k++)
      sum += h[k] * x[n + k];
    y[n] = sum;
  }
}

unsigned checksum(void) { return HASH(y); }
