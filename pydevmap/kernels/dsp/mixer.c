/* The element-wise product of two complex signals. */
#include "../kernel.h"

enum { N = WORDS / 4 };
struct {
  data re, im;
} x[N] ARRAY, carrier[N] ARRAY;

void setup(void) {
  FILL(x, -128, 256);
  FILL(carrier, -128, 256);
}

void kernel(void) {
#pragma omp parallel for
  for (int n = 0; n < N; n++) {
    data re = x[n].re * carrier[n].re - x[n].im * carrier[n].im;
    x[n].im = x[n].re * carrier[n].im + x[n].im * carrier[n].re;
    x[n].re = re;
  }
}

unsigned checksum(void) { return HASH(x); }
