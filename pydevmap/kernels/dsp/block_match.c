/* Motion search: the least sum of absolute differences to a 4 x 4 block. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS - 16);
data frame[N][N] ARRAY, block[4][4] ARRAY, result;

void setup(void) {
  FILL(frame, 0, 256);
  FILL(block, 0, 256);
}

void kernel(void) {
  data best = 1 << 20;
#pragma omp parallel for reduction(min : best)
  for (int y = 0; y <= N - 4; y += 2)
    for (int x = 0; x <= N - 4; x += 2) {
      data sum = 0;
      for (int v = 0; v < 4; v++)
        for (int u = 0; u < 4; u++)
          sum += magnitude(frame[y + v][x + u] - block[v][u]);
      best = sum < best ? sum : best;
    }
  result = best;
}

unsigned checksum(void) { return HASH(result); }
