/* The logistic function, through the C library. */
#include "shape.h"

float expf(float);

enum { N = BYTES / 64 };
float x[N] ARRAY, y[N] ARRAY;
int n;

void setup(void) {
  n = N;
  FILL_ANY(x, -40, 80);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    y[i] = 1 / (1 + expf(x[i] / 16));
}

unsigned checksum(void) { return HASH(y); }
