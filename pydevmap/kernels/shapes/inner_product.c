/* The inner product of two int16 vectors. */
#include "shape.h"

enum { N = BYTES / 4 };
int16_t x[N] ARRAY, y[N] ARRAY;
int product;
int n;

void setup(void) {
  n = N;
  FILL_ANY(x, -90, 180);
  FILL_ANY(y, -90, 180);
}

void kernel(void) {
  int sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += x[i] * y[i];
  product = sum;
}

unsigned checksum(void) { return HASH(product); }
