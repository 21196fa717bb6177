/* Shortest paths between all pairs. Row k does not change in round k. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS / 2);
data path[N][N] ARRAY;

void setup(void) { FILL(path, 1, 64); }

void kernel(void) {
#pragma omp parallel
  for (int k = 0; k < N; k++) {
#pragma omp for
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++) {
        data through = path[i][k] + path[k][j];
        if (through < path[i][j])
          path[i][j] = through;
      }
  }
}

unsigned checksum(void) { return HASH(path); }
