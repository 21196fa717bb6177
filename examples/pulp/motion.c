/* A wearable's motion detector: each call takes one window of samples from a
   three-axis accelerometer. Its five regions scale very differently. */
#include <omp.h>

#ifndef BYTES
#define BYTES 2048
#endif

enum { AXES = 3, MAX_SAMPLES = BYTES / 16, TAPS = 8, BINS = 8 };

float sample[AXES][MAX_SAMPLES], strength[MAX_SAMPLES + TAPS];
float gravity[AXES], taps[TAPS], smooth[MAX_SAMPLES];
int histogram[BINS];
int window; /* Known only at run time, so these regions get rules. */

static void remove_gravity(void) {
#pragma omp parallel for
  for (int axis = 0; axis < AXES; axis++)
    for (int n = 0; n < window; n++) {
      gravity[axis] += 0.125f * (sample[axis][n] - gravity[axis]);
      sample[axis][n] -= gravity[axis];
    }
}

static void take_magnitudes(void) {
#pragma omp parallel for
  for (int n = 0; n < window; n++)
    strength[n] = __builtin_sqrtf(sample[0][n] * sample[0][n] +
                                  sample[1][n] * sample[1][n] +
                                  sample[2][n] * sample[2][n]);
}

static void low_pass(void) {
#pragma omp parallel for
  for (int n = 0; n < window; n++) {
    float sum = 0;
    for (int k = 0; k < TAPS; k++)
      sum += taps[k] * strength[n + k];
    smooth[n] = sum;
  }
}

static void count_levels(void) {
#pragma omp parallel for
  for (int n = 0; n < window; n++) {
    int level = (int)smooth[n] / 8 % BINS;
#pragma omp critical
    histogram[level]++;
  }
}

static void forget_slowly(void) {
#pragma omp parallel for
  for (int bin = 0; bin < BINS; bin++)
    histogram[bin] -= histogram[bin] >> 2;
}

void setup(void) {
  window = MAX_SAMPLES;
  for (int k = 0; k < TAPS; k++)
    taps[k] = 1.0f / TAPS;
  for (int axis = 0; axis < AXES; axis++)
    for (int n = 0; n < window; n++)
      sample[axis][n] = (n * n * (axis + 3)) % 97;
}

void kernel(void) {
  remove_gravity();
  take_magnitudes();
  low_pass();
  count_levels();
  forget_slowly();
}

unsigned checksum(void) {
  unsigned hash = 0;
  for (int bin = 0; bin < BINS; bin++)
    hash = 31 * hash + histogram[bin];
  return hash;
}
