/* A float matrix product of run-time size. */
#include "shape.h"

SQUARE_ROOT(SIDE, BYTES / 16);
float a[SIDE * SIDE] ARRAY, b[SIDE * SIDE] ARRAY, c[SIDE * SIDE] ARRAY;
int n;

void setup(void) {
  n = SIDE;
  FILL_ANY(a, -9, 18);
  FILL_ANY(b, -9, 18);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

unsigned checksum(void) { return HASH(c); }
