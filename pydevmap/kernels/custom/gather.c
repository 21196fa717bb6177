/* Banks: loads from random places. */
#include "../kernel.h"

enum { N = WORDS / 3 };
data a[N] ARRAY, b[N] ARRAY;
int from[N] ARRAY;

void setup(void) {
  FILL(a, 0, 1024);
  for (int i = 0; i < N; i++)
    from[i] = scramble(i) % N;
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    b[i] = a[from[i]];
}

unsigned checksum(void) { return HASH(b); }
