/* Divides one float vector by another. */
#include "shape.h"

enum { N = BYTES / 8 };
float x[N] ARRAY, y[N] ARRAY;
int n;

void setup(void) {
  n = N;
  FILL_ANY(x, -90, 180);
  FILL_ANY(y, 1, 180);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    x[i] /= y[i];
}

unsigned checksum(void) { return HASH(x); }
