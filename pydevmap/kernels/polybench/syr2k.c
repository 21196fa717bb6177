/* The lower half of C += A B' + B A', with rows dealt out in turn. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS / 3);
data a[N][N] ARRAY, b[N][N] ARRAY, c[N][N] ARRAY;

void setup(void) {
  FILL(a, -4, 8);
  FILL(b, -4, 8);
  FILL(c, 0, 8);
}

void kernel(void) {
#pragma omp parallel for schedule(static, 1)
  for (int i = 0; i < N; i++)
    for (int j = 0; j <= i; j++) {
      data sum = 0;
      for (int k = 0; k < N; k++)
        sum += a[i][k] * b[j][k] + b[i][k] * a[j][k];
      c[i][j] += sum;
    }
}

unsigned checksum(void) { return HASH(c); }
