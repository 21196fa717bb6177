/* A four-stage lattice filter on each of six channels. */
#include "../kernel.h"

enum { CHANNELS = 6, STAGES = 4, N = WORDS / CHANNELS };
data x[N][CHANNELS] ARRAY, reflection[STAGES] ARRAY;

void setup(void) {
  FILL(x, -128, 256);
  for (int s = 0; s < STAGES; s++)
    reflection[s] = FRACTION(100 - 45 * s);
}

void kernel(void) {
#pragma omp parallel for
  for (int c = 0; c < CHANNELS; c++) {
    data delayed[STAGES];
    for (int s = 0; s < STAGES; s++)
      delayed[s] = 0;
    for (int n = 0; n < N; n++) {
      data forward = x[n][c], backward = forward;
      for (int s = 0; s < STAGES; s++) {
        data old = delayed[s];
        delayed[s] = backward;
        backward = old + scale(forward, reflection[s]);
        forward += scale(old, reflection[s]);
      }
      x[n][c] = forward;
    }
  }
}

unsigned checksum(void) { return HASH(x); }
