/* C = 3 A B + 2 C. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS / 3);
data a[N][N] ARRAY, b[N][N] ARRAY, c[N][N] ARRAY;

void setup(void) {
  FILL(a, -4, 8);
  FILL(b, -4, 8);
  FILL(c, 0, 16);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      data sum = 0;
      for (int k = 0; k < N; k++)
        sum += a[i][k] * b[k][j];
      c[i][j] = 3 * sum + 2 * c[i][j];
    }
}

unsigned checksum(void) { return HASH(c); }
