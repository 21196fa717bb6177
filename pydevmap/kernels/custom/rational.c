/* Division: one after two short polynomials, so the divider is partly idle. */
#include "../kernel.h"

enum { N = WORDS / 2 };
data x[N] ARRAY, y[N] ARRAY;

void setup(void) { FILL(x, 0, 8); }

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    data top = 1, bottom = 1;
    for (int k = 0; k < 6; k++) {
      top = top * x[i] + 5 * k;
      bottom = bottom * x[i] + k + 1;
    }
    y[i] = 8 * top / bottom;
  }
}

unsigned checksum(void) { return HASH(y); }
