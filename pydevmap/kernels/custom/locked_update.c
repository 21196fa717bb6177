/* Critical sections: a long one that adds a weighted row to a shared vector. */
#include "../kernel.h"

enum { LENGTH = 24, N = WORDS / LENGTH - 1 };
data a[N][LENGTH] ARRAY, total[LENGTH] ARRAY;

void setup(void) { FILL(a, -4, 8); }

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    data weight = 0;
    for (int k = 0; k < LENGTH; k++)
      weight += magnitude(a[i][k]);
#pragma omp critical
    for (int k = 0; k < LENGTH; k++)
      total[k] += weight * a[i][k];
  }
}

unsigned checksum(void) { return HASH(total); }
