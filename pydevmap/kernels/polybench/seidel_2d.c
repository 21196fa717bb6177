/* Two red-black Gauss-Seidel sweeps of Laplace's equation. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS);
data a[N][N] ARRAY;

void setup(void) { FILL(a, 0, 1024); }

void kernel(void) {
#pragma omp parallel
  for (int colour = 0; colour < 4; colour++) {
#pragma omp for
    for (int i = 1; i < N - 1; i++)
      for (int j = 1 + ((i + colour) & 1); j < N - 1; j += 2)
        a[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) / 4;
  }
}

unsigned checksum(void) { return HASH(a); }
