/* The lower half of C = A A' + 2 C: later rows are longer. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS / 2);
data a[N][N] ARRAY, c[N][N] ARRAY;

void setup(void) {
  FILL(a, -4, 8);
  FILL(c, 0, 8);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    for (int j = 0; j <= i; j++) {
      data sum = 2 * c[i][j];
      for (int k = 0; k < N; k++)
        sum += a[i][k] * a[j][k];
      c[i][j] = sum;
    }
}

unsigned checksum(void) { return HASH(c); }
