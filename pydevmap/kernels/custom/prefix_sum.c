/* Barriers: the Hillis-Steele scan, with one a doubling. */
#include "../kernel.h"

enum { ROUNDS = FLOOR_LOG2(WORDS / 2), N = 1 << ROUNDS };
data a[2][N] ARRAY;

void setup(void) { FILL(a, 0, 8); }

void kernel(void) {
#pragma omp parallel
  for (int round = 0; round < ROUNDS; round++) {
    const data *from = a[round & 1];
    data *to = a[~round & 1];
    int reach = 1 << round;
#pragma omp for
    for (int i = 0; i < N; i++)
      to[i] = i < reach ? from[i] : from[i] + from[i - reach];
  }
}

unsigned checksum(void) { return HASH(a); }
