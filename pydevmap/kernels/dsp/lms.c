/* Block LMS: filter 16 samples, then move the 8 weights down the gradient. */
#include "../kernel.h"

enum { TAPS = 8, BLOCK = 16, BLOCKS = WORDS / 2 / BLOCK - 1 };
data x[BLOCKS * BLOCK + TAPS] ARRAY, wanted[BLOCKS * BLOCK] ARRAY,
    error[BLOCK] ARRAY, w[TAPS] ARRAY;

void setup(void) {
  FILL(x, -2, 4);
  FILL(wanted, -64, 128);
  FILL(w, 0, 2);
}

void kernel(void) {
#pragma omp parallel
  for (int b = 0; b < BLOCKS; b++) {
#pragma omp for
    for (int n = 0; n < BLOCK; n++) {
      data sum = wanted[b * BLOCK + n];
      for (int k = 0; k < TAPS; k++)
        sum -= w[k] * x[b * BLOCK + n + k];
      error[n] = sum;
    }
#pragma omp for
    for (int k = 0; k < TAPS; k++) {
      data sum = 0;
      for (int n = 0; n < BLOCK; n++)
        sum += error[n] * x[b * BLOCK + n + k];
      w[k] += scale(sum, FRACTION(2));
    }
  }
}

unsigned checksum(void) { return HASH(w); }
