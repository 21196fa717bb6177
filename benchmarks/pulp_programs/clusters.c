/* k-means on int16 points: assign, average, and measure the movement. */
#include <stdint.h>

enum { MOST = 6 * SCALE, K = 4, DIMENSIONS = 3 };
int16_t points[MOST * DIMENSIONS], centres[K * DIMENSIONS],
    next[K * DIMENSIONS];
uint8_t owner[MOST];
int n, k, dimensions, moved;

void setup(void) {
  n = MOST, k = K, dimensions = DIMENSIONS;
  for (int i = 0; i < MOST * DIMENSIONS; i++)
    points[i] = i * 577 % 199;
  for (int i = 0; i < K * DIMENSIONS; i++)
    centres[i] = points[i];
}

void kernel(void) {
  int count = n, groups = k, d = dimensions;
  for (int round = 0; round < 3; round++) {

#pragma omp parallel for
    for (int i = 0; i < count; i++) {
      int best = 0, least = INT32_MAX;
      for (int c = 0; c < groups; c++) {
        int sum = 0;
        for (int j = 0; j < d; j++) {
          int gap = points[i * d + j] - centres[c * d + j];
          sum += gap * gap;
        }
        if (sum < least)
          least = sum, best = c;
      }
      owner[i] = best;
    }

#pragma omp parallel for
    for (int at = 0; at < groups * d; at++) {
      int sum = 0, members = 0;
      for (int i = 0; i < count; i++)
        if (owner[i] == at / d)
          sum += points[i * d + at % d], members++;
      next[at] = members ? sum / members : 0;
    }
    int sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int at = 0; at < groups * d; at++) {
      sum += next[at] != centres[at];
      centres[at] = next[at];
    }
    moved += sum;
  }
}

unsigned checksum(void) { return moved * 1009 + centres[4]; }
