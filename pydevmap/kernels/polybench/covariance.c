/* The scatter matrix of M variables, from 16 centred observations of each. */
#include "../kernel.h"

enum { SAMPLES = 16 };
SQUARE_ROOT(ROOT, WORDS + 64);
enum { M = ROOT - 8 };
data x[SAMPLES][M] ARRAY, scatter[M][M] ARRAY;

void setup(void) { FILL(x, 0, 16); }

void kernel(void) {
#pragma omp parallel
  {
#pragma omp for
    for (int j = 0; j < M; j++) {
      data sum = 0;
      for (int s = 0; s < SAMPLES; s++)
        sum += x[s][j];
      for (int s = 0; s < SAMPLES; s++)
        x[s][j] -= sum / SAMPLES;
    }
#pragma omp for
    for (int i = 0; i < M; i++)
      for (int j = i; j < M; j++) {
        data sum = 0;
        for (int s = 0; s < SAMPLES; s++)
          sum += x[s][i] * x[s][j];
        scatter[i][j] = scatter[j][i] = sum;
      }
  }
}

unsigned checksum(void) { return HASH(scatter); }
