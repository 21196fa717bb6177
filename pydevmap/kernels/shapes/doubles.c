/* A multiply and an add in double precision, which the cores lack. */
#include "shape.h"

enum { N = BYTES / 64 };
double x[N] ARRAY;
int n;

void setup(void) {
  n = N;
  FILL_ANY(x, -90, 180);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    x[i] = x[i] * 2.1 + 1;
}

unsigned checksum(void) { return HASH(x); }
