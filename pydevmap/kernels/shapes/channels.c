/* The energy of each of six channels, whose length is set at run time. */
#include "shape.h"

enum { CHANNELS = 6, N = BYTES / 16 };
int16_t x[CHANNELS][N + 1] ARRAY;
int energy[CHANNELS], n;

void setup(void) {
  n = N;
  for (int c = 0; c < CHANNELS; c++)
    FILL_ANY(x[c], -90, 180);
}

void kernel(void) {
#pragma omp parallel for
  for (int c = 0; c < CHANNELS; c++) {
    int sum = 0;
    for (int i = 0; i < n; i++)
      sum += x[c][i] * x[c][i];
    energy[c] = sum;
  }
}

unsigned checksum(void) { return HASH(energy); }
