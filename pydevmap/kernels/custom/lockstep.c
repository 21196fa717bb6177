/* Barriers: six values step together, with next to no work between steps. */
#include "../kernel.h"

enum { WIDTH = 6, STEPS = WORDS / WIDTH };
data a[STEPS][WIDTH] ARRAY;

void setup(void) { FILL(a, 0, 8); }

void kernel(void) {
#pragma omp parallel
  for (int t = 1; t < STEPS; t++) {
#pragma omp for
    for (int i = 0; i < WIDTH; i++)
      a[t][i] += a[t - 1][WIDTH - 1 - i];
  }
}

unsigned checksum(void) { return HASH(a); }
