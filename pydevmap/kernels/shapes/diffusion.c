/* Time steps with barriers, whose number is set at run time. */
#include "shape.h"

enum { N = BYTES / 8 };
int16_t x[N + 2] ARRAY, y[N + 2] ARRAY;
int n, steps;

void setup(void) {
  n = N, steps = 5;
  FILL_ANY(x, 0, 900);
}

void kernel(void) {
#pragma omp parallel
  for (int step = 0; step < steps; step++) {
#pragma omp for
    for (int i = 1; i <= n; i++)
      y[i] = (x[i - 1] + 2 * x[i] + x[i + 1]) >> 2;
#pragma omp for
    for (int i = 1; i <= n; i++)
      x[i] = y[i];
  }
}

unsigned checksum(void) { return HASH(x); }
