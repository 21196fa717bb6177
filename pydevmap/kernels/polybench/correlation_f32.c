/* Pearson's correlation of each series of 8 values with one reference. */
#define FLOAT_DATA 1
#include "../kernel.h"

enum { LENGTH = 8, N = WORDS / (LENGTH + 1) };
float x[N][LENGTH] ARRAY, y[LENGTH] ARRAY, r[N] ARRAY;

void setup(void) {
  FILL(x, 0, 16);
  FILL(y, 0, 16);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    float sx = 0, sy = 0, sxx = 1, syy = 1, sxy = 0;
    for (int k = 0; k < LENGTH; k++) {
      sx += x[i][k];
      sy += y[k];
      sxx += x[i][k] * x[i][k];
      syy += y[k] * y[k];
      sxy += x[i][k] * y[k];
    }
    r[i] = (LENGTH * sxy - sx * sy) / __builtin_sqrtf(LENGTH * sxx - sx * sx) /
           __builtin_sqrtf(LENGTH * syy - sy * sy);
  }
}

unsigned checksum(void) { return HASH(r); }
