/* Scheduling: rows of a triangle, handed out one at a time as threads ask. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS);
data a[N][N] ARRAY;

void setup(void) { FILL(a, -8, 16); }

void kernel(void) {
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < N; i++)
    for (int j = 1; j <= i; j++)
      a[i][j] = 3 * a[i][j] + a[i][j - 1];
}

unsigned checksum(void) { return HASH(a); }
