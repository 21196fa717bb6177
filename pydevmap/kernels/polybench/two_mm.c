/* D = (A B) C, with each product's elements shared out. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS / 5);
data a[N][N] ARRAY, b[N][N] ARRAY, c[N][N] ARRAY, ab[N][N] ARRAY, d[N][N] ARRAY;

void setup(void) {
  FILL(a, -2, 4);
  FILL(b, -2, 4);
  FILL(c, -2, 4);
}

void kernel(void) {
#pragma omp parallel
  {
#pragma omp for collapse(2)
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++) {
        data sum = 0;
        for (int k = 0; k < N; k++)
          sum += a[i][k] * b[k][j];
        ab[i][j] = sum;
      }
#pragma omp for collapse(2)
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++) {
        data sum = 0;
        for (int k = 0; k < N; k++)
          sum += ab[i][k] * c[k][j];
        d[i][j] = sum;
      }
  }
}

unsigned checksum(void) { return HASH(d); }
