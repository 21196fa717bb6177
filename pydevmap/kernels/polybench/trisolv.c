/* Forward substitution for a unit lower triangular L, a column at a time. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS - WORDS / 8);
data l[N][N] ARRAY, x[N] ARRAY;

void setup(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < i; j++)
      l[i][j] = 1;
  FILL(x, -8, 16);
}

void kernel(void) {
#pragma omp parallel
  for (int j = 0; j < N - 1; j++) {
#pragma omp for
    for (int i = j + 1; i < N; i++)
      x[i] -= l[i][j] * x[j];
  }
}

unsigned checksum(void) { return HASH(x); }
