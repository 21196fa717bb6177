/* Banks: one store an iteration, the least work a loop can do. */
#include "../kernel.h"

enum { N = WORDS };
data a[N] ARRAY, value;

void setup(void) { value = 7; }

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    a[i] = value;
}

unsigned checksum(void) { return HASH(a); }
