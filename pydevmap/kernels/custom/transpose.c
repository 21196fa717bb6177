/* Banks: rows are read in order and columns written a row's pitch apart. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS / 2);
data a[N][N] ARRAY, b[N][N] ARRAY;

void setup(void) { FILL(a, 0, 1024); }

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      b[j][i] = a[i][j];
}

unsigned checksum(void) { return HASH(b); }
