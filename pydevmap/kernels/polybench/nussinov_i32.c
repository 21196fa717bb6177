/* The most base pairs in a folded RNA strand, a diagonal at a time. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS - WORDS / 8);
int base[N] ARRAY, pairs[N][N] ARRAY;

void setup(void) { FILL(base, 0, 4); }

void kernel(void) {
#pragma omp parallel
  for (int span = 2; span < N; span++) {
#pragma omp for
    for (int i = 0; i < N - span; i++) {
      int j = i + span;
      int best = pairs[i + 1][j - 1] + (base[i] + base[j] == 3);
      for (int k = i; k < j; k++) {
        int split = pairs[i][k] + pairs[k + 1][j];
        best = split > best ? split : best;
      }
      pairs[i][j] = best;
    }
  }
}

unsigned checksum(void) { return HASH(pairs); }
