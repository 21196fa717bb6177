/* The eleven lags that a tenth-order linear predictor needs. */
#include "../kernel.h"

enum { LAGS = 11, N = WORDS - LAGS };
data x[N] ARRAY, r[LAGS] ARRAY;

void setup(void) { FILL(x, -8, 16); }

void kernel(void) {
#pragma omp parallel for
  for (int lag = 0; lag < LAGS; lag++) {
    data sum = 0;
    for (int n = lag; n < N; n++)
      sum += x[n] * x[n - lag];
    r[lag] = sum;
  }
}

unsigned checksum(void) { return HASH(r); }
