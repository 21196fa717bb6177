/* Division: Euclid's algorithm, whose length the data decide. */
#include "../kernel.h"

enum { N = WORDS / 2 };
int a[N] ARRAY, b[N] ARRAY;

void setup(void) {
  FILL(a, 1, 4096);
  FILL(b, 1, 4096);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    int u = a[i], v = b[i];
    while (v) {
      int rest = u % v;
      u = v;
      v = rest;
    }
    a[i] = u;
  }
}

unsigned checksum(void) { return HASH(a); }
