/* The Haar wavelet transform in place: each level has half the pairs. */
#include "../kernel.h"

enum { LEVELS = FLOOR_LOG2(WORDS), N = 1 << LEVELS };
data x[N] ARRAY;

void setup(void) { FILL(x, 0, 256); }

void kernel(void) {
#pragma omp parallel
  for (int level = 0; level < LEVELS; level++) {
#pragma omp for
    for (int pair = 0; pair < N >> (level + 1); pair++) {
      int even = pair << (level + 1), odd = even + (1 << level);
      data detail = x[odd] - x[even];
      x[even] += scale(detail, FRACTION(128));
      x[odd] = detail;
    }
  }
}

unsigned checksum(void) { return HASH(x); }
