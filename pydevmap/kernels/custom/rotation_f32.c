/* FPUs: 24 shears that turn each point about the origin. */
#define FLOAT_DATA 1
#include "../kernel.h"

enum { N = WORDS / 2 };
float x[N] ARRAY, y[N] ARRAY;

void setup(void) {
  FILL(x, -64, 128);
  FILL(y, -64, 128);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    float u = x[i], v = y[i];
    for (int k = 0; k < 12; k++) {
      u -= 0.125f * v;
      v += 0.125f * u;
    }
    x[i] = u;
    y[i] = v;
  }
}

unsigned checksum(void) { return HASH(x) + HASH(y); }
