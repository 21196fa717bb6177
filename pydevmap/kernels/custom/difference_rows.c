/* Barriers: each wide row holds the differences of the row before. */
#include "../kernel.h"

enum { WIDTH = WORDS < 512 ? 24 : 96, ROWS = WORDS / WIDTH };
data a[ROWS][WIDTH] ARRAY;

void setup(void) { FILL(a[0], 0, 1024); }

void kernel(void) {
#pragma omp parallel
  for (int r = 1; r < ROWS; r++) {
#pragma omp for
    for (int i = 1; i < WIDTH; i++)
      a[r][i] = magnitude(a[r - 1][i] - a[r - 1][i - 1]);
  }
}

unsigned checksum(void) { return HASH(a); }
