/* Logarithms, through the C library. */
#include "shape.h"

float logf(float);

enum { N = BYTES / 64 };
float x[N] ARRAY, y[N] ARRAY;
int n;

void setup(void) {
  n = N;
  FILL_ANY(x, 1, 9000);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    y[i] = 4.343f * logf(x[i]);
}

unsigned checksum(void) { return HASH(y); }
