/* Add, compare and select over a trellis of 32 states. */
#include "../kernel.h"

enum { STATES = 32, STEPS = WORDS / (STATES + 2) };
data metric[STEPS + 1][STATES] ARRAY, cost[STEPS][2] ARRAY;

void setup(void) {
  FILL(cost, 0, 16);
  FILL(metric[0], 0, 16);
}

void kernel(void) {
#pragma omp parallel
  for (int t = 0; t < STEPS; t++) {
#pragma omp for
    for (int s = 0; s < STATES; s++) {
      data upper = metric[t][s >> 1] + cost[t][s & 1];
      data lower = metric[t][(s >> 1) + STATES / 2] + cost[t][~s & 1];
      metric[t + 1][s] = upper < lower ? upper : lower;
    }
  }
}

unsigned checksum(void) { return HASH(metric); }
