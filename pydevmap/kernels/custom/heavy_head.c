/* Imbalance: the first sixteenth of the iterations has most of the work. */
#include "../kernel.h"

enum { N = WORDS };
data a[N] ARRAY;

void setup(void) { FILL(a, 0, 1024); }

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    data value = a[i] + 1;
    if (i < N / 16)
      for (int k = 0; k < 64; k++)
        value = scale(value, FRACTION(200)) + k;
    a[i] = value;
  }
}

unsigned checksum(void) { return HASH(a); }
