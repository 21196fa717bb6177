/* C = A B + 2 C, where only the lower half of the symmetric A is stored. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS / 3);
data a[N][N] ARRAY, b[N][N] ARRAY, c[N][N] ARRAY;

void setup(void) {
  FILL(a, -4, 8);
  FILL(b, -4, 8);
  FILL(c, 0, 8);
}

void kernel(void) {
#pragma omp parallel for
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) {
      data sum = 2 * c[i][j];
      for (int k = 0; k <= i; k++)
        sum += a[i][k] * b[k][j];
      for (int k = i + 1; k < N; k++)
        sum += a[k][i] * b[k][j];
      c[i][j] = sum;
    }
}

unsigned checksum(void) { return HASH(c); }
