/* Inverts 8-bit pixels. */
#include "shape.h"

enum { N = BYTES / 2 };
uint8_t x[N] ARRAY;
int n;

void setup(void) {
  n = N;
  FILL_ANY(x, 0, 256);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    x[i] = 255 - x[i];
}

unsigned checksum(void) { return HASH(x); }
