/* One step of the heat equation in a slab: five planes to share, at any size.
 */
#include "../kernel.h"

enum { PLANES = 7 };
SQUARE_ROOT(N, WORDS / (2 * PLANES));
data a[PLANES][N][N] ARRAY, b[PLANES][N][N] ARRAY;

void setup(void) { FILL(a, 0, 1024); }

void kernel(void) {
#pragma omp parallel for
  for (int i = 1; i < PLANES - 1; i++)
    for (int j = 1; j < N - 1; j++)
      for (int k = 1; k < N - 1; k++) {
        data around = a[i - 1][j][k] + a[i + 1][j][k] + a[i][j - 1][k] +
                      a[i][j + 1][k] + a[i][j][k - 1] + a[i][j][k + 1];
        b[i][j][k] = a[i][j][k] + scale(around - 6 * a[i][j][k], FRACTION(32));
      }
}

unsigned checksum(void) { return HASH(b); }
