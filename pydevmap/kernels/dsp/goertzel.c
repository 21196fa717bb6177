/* The state of Goertzel's resonator at each of four tones. */
#include "../kernel.h"

enum { TONES = 4, N = WORDS - 3 * TONES };
data x[N] ARRAY, coefficient[TONES] ARRAY, state[TONES][2] ARRAY;

void setup(void) {
  FILL(x, -8, 17);
  for (int t = 0; t < TONES; t++)
    coefficient[t] = FRACTION(420 - 90 * t);
}

void kernel(void) {
#pragma omp parallel for
  for (int t = 0; t < TONES; t++) {
    data s1 = 0, s2 = 0;
    for (int n = 0; n < N; n++) {
      data s = x[n] + scale(s1, coefficient[t]) - s2;
      s2 = s1;
      s1 = s;
    }
    state[t][0] = s1;
    state[t][1] = s2;
  }
}

unsigned checksum(void) { return HASH(state); }
