/* Imbalance: a parallel square, then a running sum on one thread. */
#include "../kernel.h"

enum { N = WORDS };
data a[N] ARRAY;

void setup(void) { FILL(a, -4, 8); }

void kernel(void) {
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < N; i++)
      a[i] *= a[i];
#pragma omp master
    for (int i = 1; i < N; i++)
      a[i] += a[i - 1];
  }
}

unsigned checksum(void) { return HASH(a); }
