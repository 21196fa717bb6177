/* Four sweeps that replace each point by the mean of three. */
#include "../kernel.h"

enum { N = WORDS / 2 };
data a[N] ARRAY, b[N] ARRAY;

void setup(void) {
  FILL(a, 0, 1024);
  FILL(b, 0, 1024);
}

void kernel(void) {
#pragma omp parallel
  for (int t = 0; t < 2; t++) {
#pragma omp for
    for (int i = 1; i < N - 1; i++)
      b[i] = (a[i - 1] + a[i] + a[i + 1]) / 3;
#pragma omp for
    for (int i = 1; i < N - 1; i++)
      a[i] = (b[i - 1] + b[i] + b[i + 1]) / 3;
  }
}

unsigned checksum(void) { return HASH(a); }
