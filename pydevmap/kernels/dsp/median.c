/* A running median of three. */
#include "../kernel.h"

enum { N = WORDS / 2 };
data x[N] ARRAY, y[N] ARRAY;

void setup(void) { FILL(x, 0, 256); }

void kernel(void) {
#pragma omp parallel for
  for (int n = 1; n < N - 1; n++) {
    data low = x[n - 1] < x[n + 1] ? x[n - 1] : x[n + 1];
    data high = x[n - 1] < x[n + 1] ? x[n + 1] : x[n - 1];
    y[n] = x[n] < low ? low : x[n] > high ? high : x[n];
  }
}

unsigned checksum(void) { return HASH(y); }
