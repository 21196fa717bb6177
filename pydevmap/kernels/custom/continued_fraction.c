/* Division: four in a row for each element. */
#include "../kernel.h"

enum { N = WORDS };
data x[N] ARRAY;

void setup(void) { FILL(x, 1, 64); }

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    data tail = x[i];
    for (int k = 0; k < 4; k++)
      tail = x[i] + 4096 / tail;
    x[i] = tail;
  }
}

unsigned checksum(void) { return HASH(x); }
