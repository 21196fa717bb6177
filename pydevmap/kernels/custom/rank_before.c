/* Imbalance: counts the smaller values that come earlier, so work grows. */
#include "../kernel.h"

SQUARE_ROOT(N, 2 * WORDS);
enum { PITCH = WORDS / N };
data a[N][PITCH] ARRAY;
int rank[N] ARRAY;

void setup(void) { FILL(a, 0, 1024); }

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    int smaller = 0;
    for (int j = 0; j < i; j++)
      smaller += a[j][0] < a[i][0];
    rank[i] = smaller;
  }
}

unsigned checksum(void) { return HASH(rank); }
