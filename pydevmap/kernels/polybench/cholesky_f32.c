/* A = L L', a column at a time. One thread takes each square root. */
#define FLOAT_DATA 1
#include "../kernel.h"

SQUARE_ROOT(N, WORDS);
float a[N][N] ARRAY;

void setup(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      a[i][j] = 4 * (1 + (i < j ? i : j));
}

void kernel(void) {
#pragma omp parallel
  for (int j = 0; j < N; j++) {
#pragma omp single
    {
      float sum = a[j][j];
      for (int k = 0; k < j; k++)
        sum -= a[j][k] * a[j][k];
      a[j][j] = __builtin_sqrtf(sum);
    }
#pragma omp for
    for (int i = j + 1; i < N; i++) {
      float sum = a[i][j];
      for (int k = 0; k < j; k++)
        sum -= a[i][k] * a[j][k];
      a[i][j] = sum / a[j][j];
    }
  }
}

unsigned checksum(void) { return HASH(a); }
