/* FPUs: a polynomial of degree 12, with nothing between its operations. */
#include "../kernel.h"

enum { N = WORDS };
data x[N] ARRAY;

void setup(void) { FILL(x, -1, 4); }

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    data sum = 1;
    for (int k = 0; k < 6; k++)
      sum = (sum * x[i] + 3) * x[i] - 2;
    x[i] = sum;
  }
}

unsigned checksum(void) { return HASH(x); }
