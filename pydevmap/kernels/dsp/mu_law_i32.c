/* Mu-law companding: the segment search takes longer for louder samples. */
#include "../kernel.h"

enum { N = WORDS };
int x[N] ARRAY;

void setup(void) { FILL(x, -8000, 16000); }

void kernel(void) {
#pragma omp parallel for
  for (int n = 0; n < N; n++) {
    int level = magnitude(x[n]) + 33, segment = 0;
    while (level >> segment >= 64)
      segment++;
    x[n] = (x[n] < 0) << 7 | segment << 4 | (level >> (segment + 1) & 15);
  }
}

unsigned checksum(void) { return HASH(x); }
