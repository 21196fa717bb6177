/* Barriers: sorts each run of 16 keys by 16 rounds of neighbours' exchanges. */
#include "../kernel.h"

enum { LENGTH = 16, RUNS = WORDS / LENGTH / 4 };
data a[RUNS][4 * LENGTH] ARRAY;

void setup(void) { FILL(a, 0, 1024); }

void kernel(void) {
#pragma omp parallel
  for (int run = 0; run < RUNS; run++)
    for (int round = 0; round < LENGTH; round++) {
#pragma omp for
      for (int i = round & 1; i < LENGTH - 1; i += 2) {
        data left = a[run][4 * i], right = a[run][4 * i + 4];
        if (left > right) {
          a[run][4 * i] = right;
          a[run][4 * i + 4] = left;
        }
      }
    }
}

unsigned checksum(void) { return HASH(a); }
