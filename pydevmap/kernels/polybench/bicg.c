/* The two products of a BiCG step: q = A p and s = A' r. */
#include "../kernel.h"

SQUARE_ROOT(N, WORDS - WORDS / 4);
data a[N][N] ARRAY, p[N] ARRAY, q[N] ARRAY, r[N] ARRAY, s[N] ARRAY;

void setup(void) {
  FILL(a, -4, 8);
  FILL(p, -4, 8);
  FILL(r, 0, 8);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    data row = 0, column = 0;
    for (int j = 0; j < N; j++) {
      row += a[i][j] * p[j];
      column += a[j][i] * r[j];
    }
    q[i] = row;
    s[i] = column;
  }
}

unsigned checksum(void) { return HASH(q) + HASH(s); }
