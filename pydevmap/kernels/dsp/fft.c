/* The butterflies of a radix-2 FFT, halved at each stage to stay in range. */
#include "../kernel.h"

enum { STAGES = FLOOR_LOG2(WORDS / 3), N = 1 << STAGES };
data re[N] ARRAY, im[N] ARRAY, cosine[N / 2] ARRAY, sine[N / 2] ARRAY;
/* Bhaskara's sine of pi k / (N / 2), times 256. */
static int sine_of(int k) {
  int degrees = k * 360 / N, product = degrees * (180 - degrees);
  return 1024 * product / (40500 - product);
}

void setup(void) {
  FILL(re, -512, 1024);
  FILL(im, -512, 1024);
  for (int k = 0; k < N / 2; k++) {
    sine[k] = FRACTION(-sine_of(k));
    cosine[k] = FRACTION(k < N / 4 ? sine_of(k + N / 4) : -sine_of(k - N / 4));
  }
}

void kernel(void) {
#pragma omp parallel
  for (int stage = 0; stage < STAGES; stage++) {
#pragma omp for
    for (int b = 0; b < N / 2; b++) {
      int half = 1 << stage, k = b & (half - 1);
      int top = 2 * b - k, bottom = top + half,
          turn = k << (STAGES - 1 - stage);
      data r = scale(re[bottom], cosine[turn]) - scale(im[bottom], sine[turn]);
      data i = scale(re[bottom], sine[turn]) + scale(im[bottom], cosine[turn]);
      re[bottom] = scale(re[top] - r, FRACTION(128));
      im[bottom] = scale(im[top] - i, FRACTION(128));
      re[top] = scale(re[top] + r, FRACTION(128));
      im[top] = scale(im[top] + i, FRACTION(128));
    }
  }
}

unsigned checksum(void) { return HASH(re) + HASH(im); }
