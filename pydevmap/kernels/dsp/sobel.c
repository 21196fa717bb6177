/* Edge strength: the sum of the magnitudes of Sobel's two gradients. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS / 2);
data p[N][N] ARRAY, edge[N][N] ARRAY;

void setup(void) { FILL(p, 0, 256); }

void kernel(void) {
#pragma omp parallel for
  for (int y = 1; y < N - 1; y++)
    for (int x = 1; x < N - 1; x++) {
      data falling = p[y + 1][x + 1] - p[y - 1][x - 1];
      data rising = p[y - 1][x + 1] - p[y + 1][x - 1];
      data gx = falling + rising + 2 * (p[y][x + 1] - p[y][x - 1]);
      data gy = falling - rising + 2 * (p[y + 1][x] - p[y - 1][x]);
      edge[y][x] = magnitude(gx) + magnitude(gy);
    }
}

unsigned checksum(void) { return HASH(edge); }
