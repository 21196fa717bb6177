/* Jacobi iterations on a banded float system, with a scaling and a clip. */
#include <stdint.h>

enum { MOST = 8 * SCALE, BAND = 5 };
float a[MOST * BAND], b[MOST], x[MOST + BAND], residual[MOST];
int n, band, large;

void setup(void) {
  n = MOST, band = BAND;
  for (int i = 0; i < MOST * BAND; i++)
    a[i] = i % BAND ? 0.25f * (i % 3) : 4 + i % 5;
  for (int i = 0; i < MOST; i++)
    b[i] = i % 7, x[i] = 0;
}

void kernel(void) {
  for (int step = 0; step < 6; step++) {

#pragma omp parallel for
    for (int i = 0; i < n; i++) {
      float sum = b[i];
      for (int k = 0; k < band; k++)
        sum -= a[i * band + k] * x[i + k];
      residual[i] = sum;
    }

#pragma omp parallel for
    for (int i = 0; i < n; i++)
      x[i] += residual[i] / a[i * band];
    int count = 0;
#pragma omp parallel for reduction(+ : count)
    for (int i = 0; i < n; i++)
      count += __builtin_fabsf(residual[i]) > 0.01f;
    large += count;
  }
}

unsigned checksum(void) { return large + (unsigned)(1000 * x[3]); }
