/* Scales a signal by its peak: a reduction, then a division a sample. */
#include "../kernel.h"

enum { N = WORDS };
data x[N] ARRAY;

void setup(void) { FILL(x, -500, 1000); }

void kernel(void) {
  data peak = 1;
#pragma omp parallel
  {
#pragma omp for reduction(max : peak)
    for (int n = 0; n < N; n++)
      peak = magnitude(x[n]) > peak ? magnitude(x[n]) : peak;
#pragma omp for
    for (int n = 0; n < N; n++)
      x[n] = 1024 * x[n] / peak;
  }
}

unsigned checksum(void) { return HASH(x); }
