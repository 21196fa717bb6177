/* Imbalance: up to 12 steps of z = z z + c, fewer far from the set. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS);
int steps[N][N] ARRAY;
data axis[N] ARRAY;

void setup(void) {
  for (int i = 0; i < N; i++)
    axis[i] = FRACTION(768 * i / N - 512);
}

void kernel(void) {
#pragma omp parallel for
  for (int y = 0; y < N; y++)
    for (int x = 0; x < N; x++) {
      data re = 0, im = 0;
      int n = 0;
      while (n < 12 && scale(re, re) + scale(im, im) < FRACTION(1024)) {
        data next = scale(re, re) - scale(im, im) + axis[x];
        im = 2 * scale(re, im) + axis[y];
        re = next;
        n++;
      }
      steps[y][x] = n;
    }
}

unsigned checksum(void) { return HASH(steps); }
