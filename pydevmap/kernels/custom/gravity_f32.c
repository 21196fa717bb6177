/* Division: each body's pull from three masses, by the inverse square law. */
#define FLOAT_DATA 1
#include "../kernel.h"

enum { MASSES = 3, N = WORDS / 4 - 1 };
float body[N][2] ARRAY, pull[N][2] ARRAY, mass[MASSES][2] ARRAY;

void setup(void) {
  FILL(body, 0, 64);
  FILL(mass, 0, 64);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    float ax = 0, ay = 0;
    for (int m = 0; m < MASSES; m++) {
      float dx = mass[m][0] - body[i][0], dy = mass[m][1] - body[i][1];
      float square = dx * dx + dy * dy + 1;
      float strength = 1 / (square * __builtin_sqrtf(square));
      ax += scale(dx, strength);
      ay += scale(dy, strength);
    }
    pull[i][0] = ax;
    pull[i][1] = ay;
  }
}

unsigned checksum(void) { return HASH(pull); }
