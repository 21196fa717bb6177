/* A tensor times a matrix along its last mode. */
#include "../kernel.h"

enum { P = 4 };
SQUARE_ROOT(N, WORDS / P);
data a[N][N][P] ARRAY, c[P][P] ARRAY;

void setup(void) {
  FILL(a, -4, 8);
  FILL(c, -4, 8);
}

void kernel(void) {
#pragma omp parallel for
  for (int r = 0; r < N; r++)
    for (int q = 0; q < N; q++) {
      data sum[P];
      for (int p = 0; p < P; p++) {
        sum[p] = 0;
        for (int s = 0; s < P; s++)
          sum[p] += a[r][q][s] * c[s][p];
      }
      for (int p = 0; p < P; p++)
        a[r][q][p] = sum[p];
    }
}

unsigned checksum(void) { return HASH(a); }
