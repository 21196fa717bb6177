/* C = U B for a unit upper triangular U: later rows are cheaper. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS / 3);
data u[N][N] ARRAY, b[N][N] ARRAY, c[N][N] ARRAY;

void setup(void) {
  FILL(u, -4, 8);
  FILL(b, -4, 8);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      data sum = b[i][j];
      for (int k = i + 1; k < N; k++)
        sum += u[i][k] * b[k][j];
      c[i][j] = sum;
    }
}

unsigned checksum(void) { return HASH(c); }
