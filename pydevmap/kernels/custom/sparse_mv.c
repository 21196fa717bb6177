/* Imbalance: a compressed sparse row product with 0 to 7 entries a row. */
#include "../kernel.h"

enum { N = WORDS / 11 };
data value[7 * N] ARRAY, x[N] ARRAY, y[N] ARRAY;
short column[7 * N] ARRAY;
int start[N + 1] ARRAY;

void setup(void) {
  FILL(value, -8, 16);
  FILL(x, -8, 16);
  for (int i = 0; i < N; i++)
    start[i + 1] = start[i] + scramble(i) % 8;
  for (int k = 0; k < 7 * N; k++)
    column[k] = scramble(k) % N & 0x7fff;
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    data sum = 0;
    for (int k = start[i]; k < start[i + 1]; k++)
      sum += value[k] * x[column[k]];
    y[i] = sum;
  }
}

unsigned checksum(void) { return HASH(y); }
