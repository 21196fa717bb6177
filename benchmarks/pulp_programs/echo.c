/* Cancels an echo block by block in Q15, and meters the result. */
#include <stdint.h>

enum { MOST = 8 * SCALE, TAPS = 8 };
int16_t far[MOST + TAPS], near[MOST], error[MOST], weights[TAPS];
int block, taps, peak;

void setup(void) {
  block = MOST, taps = TAPS;
  for (int i = 0; i < MOST + TAPS; i++)
    far[i] = i * 389 % 601 - 300;
  for (int i = 0; i < MOST; i++)
    near[i] = far[i + 2] / 2;
  for (int i = 0; i < TAPS; i++)
    weights[i] = 0;
}

void kernel(void) {
  for (int frame = 0; frame < 5; frame++) {

#pragma omp parallel for
    for (int i = 0; i < block; i++) {
      int sum = 0;
      for (int t = 0; t < taps; t++)
        sum += weights[t] * far[i + t];
      error[i] = near[i] - (sum >> 15);
    }

#pragma omp parallel for
    for (int t = 0; t < taps; t++) {
      int sum = 0;
      for (int i = 0; i < block; i++)
        sum += error[i] * far[i + t];
      weights[t] += sum >> 12;
    }
    int most = 0;
#pragma omp parallel for reduction(max : most)
    for (int i = 0; i < block; i++)
      most = error[i] > most ? error[i] : most;
    peak += most;

#pragma omp parallel for
    for (int t = 0; t < taps; t++)
      far[t] = far[block + t];
  }
}

unsigned checksum(void) { return peak * 31 + weights[2]; }
