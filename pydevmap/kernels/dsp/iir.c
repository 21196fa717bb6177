/* A biquad in direct form II on each of three channels. */
#include "../kernel.h"

enum { CHANNELS = 3, N = WORDS / CHANNELS };
data x[CHANNELS][N] ARRAY;

void setup(void) { FILL(x, -128, 256); }

void kernel(void) {
#pragma omp parallel for
  for (int c = 0; c < CHANNELS; c++) {
    data w1 = 0, w2 = 0;
    for (int n = 0; n < N; n++) {
      data w = x[c][n] + scale(w1, FRACTION(190)) - scale(w2, FRACTION(70));
      x[c][n] = scale(w + w2, FRACTION(34)) + scale(w1, FRACTION(68));
      w2 = w1;
      w1 = w;
    }
  }
}

unsigned checksum(void) { return HASH(x); }
