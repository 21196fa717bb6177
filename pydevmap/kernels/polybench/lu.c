/* A = L U by elimination without pivoting: the parallel loop shrinks. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS);
data a[N][N] ARRAY;

void setup(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      a[i][j] = 3 * (1 + (i < j ? i : j));
}

void kernel(void) {
#pragma omp parallel
  for (int k = 0; k < N - 1; k++) {
#pragma omp for
    for (int i = k + 1; i < N; i++) {
      data factor = a[i][k] / a[k][k];
      a[i][k] = factor;
      for (int j = k + 1; j < N; j++)
        a[i][j] -= factor * a[k][j];
    }
  }
}

unsigned checksum(void) { return HASH(a); }
