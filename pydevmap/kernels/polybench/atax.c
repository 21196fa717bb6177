/* y = A' (A x). */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS - WORDS / 8);
data a[N][N] ARRAY, x[N] ARRAY, ax[N] ARRAY, y[N] ARRAY;

void setup(void) {
  FILL(a, -4, 8);
  FILL(x, -4, 8);
}

void kernel(void) {
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < N; i++) {
      data sum = 0;
      for (int j = 0; j < N; j++)
        sum += a[i][j] * x[j];
      ax[i] = sum;
    }
#pragma omp for
    for (int j = 0; j < N; j++) {
      data sum = 0;
      for (int i = 0; i < N; i++)
        sum += a[i][j] * ax[i];
      y[j] = sum;
    }
  }
}

unsigned checksum(void) { return HASH(y); }
