/* A += u v' + v u'; x = 2 A' y + z; w = 3 A x. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS * 2 / 3);
data a[N][N] ARRAY, u[N] ARRAY, v[N] ARRAY, w[N] ARRAY, x[N] ARRAY, y[N] ARRAY,
    z[N] ARRAY;

void setup(void) {
  FILL(a, -2, 4);
  FILL(u, -2, 4);
  FILL(v, -2, 4);
  FILL(y, -2, 4);
  FILL(z, 0, 8);
}

void kernel(void) {
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++)
        a[i][j] += u[i] * v[j] + v[i] * u[j];
#pragma omp for
    for (int i = 0; i < N; i++) {
      data sum = 0;
      for (int j = 0; j < N; j++)
        sum += a[j][i] * y[j];
      x[i] = 2 * sum + z[i];
    }
#pragma omp for
    for (int i = 0; i < N; i++) {
      data sum = 0;
      for (int j = 0; j < N; j++)
        sum += a[i][j] * x[j];
      w[i] = 3 * sum;
    }
  }
}

unsigned checksum(void) { return HASH(w); }
