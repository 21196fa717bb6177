/* Imbalance: two recurrences, so at most two threads have work. */
#include "../kernel.h"

enum { N = WORDS / 2 };
data a[2][N] ARRAY;

void setup(void) { FILL(a, 0, 1024); }

void kernel(void) {
#pragma omp parallel for
  for (int half = 0; half < 2; half++)
    for (int i = 1; i < N; i++)
      a[half][i] += scale(a[half][i - 1], FRACTION(100));
}

unsigned checksum(void) { return HASH(a); }
