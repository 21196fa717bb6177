/* Vector quantisation: the nearest of six code words in the plane. */
#include "../kernel.h"

enum { CODES = 6, N = WORDS / 3 - CODES };
data x[N][2] ARRAY, code[CODES][2] ARRAY;
int nearest[N] ARRAY;

void setup(void) {
  FILL(x, 0, 64);
  FILL(code, 0, 64);
}

void kernel(void) {
#pragma omp parallel for
  for (int n = 0; n < N; n++) {
    data least = 1 << 20;
    int best = 0;
    for (int c = 0; c < CODES; c++) {
      data dx = x[n][0] - code[c][0], dy = x[n][1] - code[c][1];
      data distance = dx * dx + dy * dy;
      if (distance < least) {
        least = distance;
        best = c;
      }
    }
    nearest[n] = best;
  }
}

unsigned checksum(void) { return HASH(nearest); }
