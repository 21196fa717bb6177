/* Adaptive differential coding to four bits, in frames of 32 samples. */
#include "../kernel.h"

enum { LENGTH = 32, FRAMES = WORDS / LENGTH };
int x[FRAMES][LENGTH] ARRAY;

void setup(void) { FILL(x, -512, 1024); }

void kernel(void) {
#pragma omp parallel for
  for (int f = 0; f < FRAMES; f++) {
    int predicted = 0, step = 16;
    for (int n = 0; n < LENGTH; n++) {
      int code = (x[f][n] - predicted) / step;
      code = code > 7 ? 7 : code < -7 ? -7 : code;
      predicted += code * step;
      if (magnitude(code) > 4)
        step += step >> 1;
      else if (step > 8)
        step -= step >> 3;
      x[f][n] = code;
    }
  }
}

unsigned checksum(void) { return HASH(x); }
