/* y = 3 A x + 2 B x. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS / 2);
data a[N][N] ARRAY, b[N][N] ARRAY, x[N] ARRAY, y[N] ARRAY;

void setup(void) {
  FILL(a, -4, 8);
  FILL(b, -4, 8);
  FILL(x, -4, 8);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    data ax = 0, bx = 0;
    for (int j = 0; j < N; j++) {
      ax += a[i][j] * x[j];
      bx += b[i][j] * x[j];
    }
    y[i] = 3 * ax + 2 * bx;
  }
}

unsigned checksum(void) { return HASH(y); }
