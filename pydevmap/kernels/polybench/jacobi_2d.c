/* One sweep of the five-point stencil. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS / 2);
data a[N][N] ARRAY, b[N][N] ARRAY;

void setup(void) { FILL(a, 0, 1024); }

void kernel(void) {
#pragma omp parallel for
  for (int i = 1; i < N - 1; i++)
    for (int j = 1; j < N - 1; j++)
      b[i][j] =
          scale(a[i][j] + a[i][j - 1] + a[i][j + 1] + a[i - 1][j] + a[i + 1][j],
                FRACTION(51));
}

unsigned checksum(void) { return HASH(b); }
