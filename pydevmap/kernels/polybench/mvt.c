/* x1 += A u and x2 += A' v, with no barrier between them. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS);
data a[N][N] ARRAY, x1[N] ARRAY, x2[N] ARRAY, u[N] ARRAY, v[N] ARRAY;

void setup(void) {
  FILL(a, -4, 8);
  FILL(x1, 0, 8);
  FILL(x2, 0, 8);
  FILL(u, -4, 8);
  FILL(v, -4, 8);
}

void kernel(void) {
#pragma omp parallel
  {
#pragma omp for nowait
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++)
        x1[i] += a[i][j] * u[j];
#pragma omp for nowait
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++)
        x2[i] += a[j][i] * v[j];
  }
}

unsigned checksum(void) { return HASH(x1) + HASH(x2); }
