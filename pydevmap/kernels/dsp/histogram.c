/* Private histograms of 16 bins, merged in a critical section. */
#include "../kernel.h"

enum { BINS = 16, N = WORDS - BINS };
data x[N] ARRAY;
int count[BINS] ARRAY;

void setup(void) { FILL(x, 0, 256); }

void kernel(void) {
#pragma omp parallel
  {
    int mine[BINS];
    for (int b = 0; b < BINS; b++)
      mine[b] = 0;
#pragma omp for nowait
    for (int i = 0; i < N; i++)
      mine[(int)x[i] >> 4]++;
#pragma omp critical
    for (int b = 0; b < BINS; b++)
      count[b] += mine[b];
  }
}

unsigned checksum(void) { return HASH(count); }
