/* Critical sections: entered only for the one value in 16 above a threshold. */
#include "../kernel.h"

enum { N = WORDS };
data a[N] ARRAY, excess;

void setup(void) { FILL(a, 0, 64); }

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    if (a[i] >= 60) {
#pragma omp critical
      excess += a[i] - 59;
    }
}

unsigned checksum(void) { return HASH(excess); }
