/* Two steps of Yee's scheme for Maxwell's equations in the plane. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS / 3);
data ex[N][N] ARRAY, ey[N][N] ARRAY, hz[N][N] ARRAY;

void setup(void) {
  FILL(ex, 0, 256);
  FILL(ey, 0, 256);
  FILL(hz, 0, 256);
}

void kernel(void) {
#pragma omp parallel
  for (int t = 0; t < 2; t++) {
#pragma omp for
    for (int i = 1; i < N; i++)
      for (int j = 1; j < N; j++) {
        ey[i][j] -= scale(hz[i][j] - hz[i - 1][j], FRACTION(128));
        ex[i][j] -= scale(hz[i][j] - hz[i][j - 1], FRACTION(128));
      }
#pragma omp for
    for (int i = 0; i < N - 1; i++)
      for (int j = 0; j < N - 1; j++)
        hz[i][j] -= scale(ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j],
                          FRACTION(179));
  }
}

unsigned checksum(void) { return HASH(hz); }
