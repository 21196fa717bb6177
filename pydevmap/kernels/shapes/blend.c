/* A weighted sum of two float vectors. */
#include "shape.h"

enum { N = BYTES / 8 };
float x[N] ARRAY, y[N] ARRAY;
int n;

void setup(void) {
  n = N;
  FILL_ANY(x, -90, 180);
  FILL_ANY(y, -90, 180);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    y[i] = 3 * x[i] + 2 * y[i];
}

unsigned checksum(void) { return HASH(y); }
