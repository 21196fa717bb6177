/* Critical sections: the whole loop body is one. */
#include "../kernel.h"

enum { N = WORDS };
data a[N] ARRAY, total;

void setup(void) { FILL(a, -8, 16); }

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
#pragma omp critical
    total += a[i];
  }
}

unsigned checksum(void) { return HASH(total); }
