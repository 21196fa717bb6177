/* Scheduling: chunks so small that the threads queue to get them. */
#include "../kernel.h"

enum { N = WORDS };
data a[N] ARRAY;

void setup(void) { FILL(a, -128, 256); }

void kernel(void) {
#pragma omp parallel for schedule(dynamic, 4)
  for (int i = 0; i < N; i++)
    a[i] = a[i] > 100 ? 100 : a[i];
}

unsigned checksum(void) { return HASH(a); }
