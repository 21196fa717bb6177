/* Banks: every thread keeps reading one shared word. */
#include "../kernel.h"

enum { N = WORDS };
data a[N] ARRAY;
volatile data hot;

void setup(void) {
  FILL(a, 0, 64);
  hot = 3;
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    a[i] += hot + hot + hot + hot + hot + hot;
}

unsigned checksum(void) { return HASH(a); }
