/* Modified Gram-Schmidt on the rows of A. One thread normalises each row. */
#define FLOAT_DATA 1
#include "../kernel.h"

SQUARE_ROOT(ROOT, WORDS / 4);
enum { ROWS = ROOT, N = 4 * ROOT };
float a[ROWS][N] ARRAY;

void setup(void) { FILL(a, -8, 16); }

void kernel(void) {
#pragma omp parallel
  for (int k = 0; k < ROWS; k++) {
#pragma omp single
    {
      float norm = 0;
      for (int j = 0; j < N; j++)
        norm += scale(a[k][j], a[k][j]);
      float inverse = 1 / __builtin_sqrtf(norm);
      for (int j = 0; j < N; j++)
        a[k][j] *= inverse;
    }
#pragma omp for
    for (int i = k + 1; i < ROWS; i++) {
      float dot = 0;
      for (int j = 0; j < N; j++)
        dot += scale(a[i][j], a[k][j]);
      for (int j = 0; j < N; j++)
        a[i][j] -= scale(a[k][j], dot);
    }
  }
}

unsigned checksum(void) { return HASH(a); }
