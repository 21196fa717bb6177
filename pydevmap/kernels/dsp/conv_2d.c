/* A 3 x 3 convolution, with the pixels shared out. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS / 2);
data in[N][N] ARRAY, weight[3][3] ARRAY, out[N - 2][N - 2] ARRAY;

void setup(void) {
  FILL(in, 0, 256);
  FILL(weight, -4, 8);
}

void kernel(void) {
#pragma omp parallel for collapse(2)
  for (int y = 0; y < N - 2; y++)
    for (int x = 0; x < N - 2; x++) {
      data sum = 0;
      for (int v = 0; v < 3; v++)
        for (int u = 0; u < 3; u++)
          sum += weight[v][u] * in[y + v][x + u];
      out[y][x] = sum;
    }
}

unsigned checksum(void) { return HASH(out); }
