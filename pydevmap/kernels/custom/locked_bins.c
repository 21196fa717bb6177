/* Critical sections: a short one after the sum of each row of 12 squares. */
#include "../kernel.h"

enum { LENGTH = 12, N = WORDS / LENGTH };
data a[N][LENGTH] ARRAY;
int bin[8] ARRAY;

void setup(void) { FILL(a, -8, 16); }

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    data sum = 0;
    for (int k = 0; k < LENGTH; k++)
      sum += a[i][k] * a[i][k];
#pragma omp critical
    bin[(int)sum & 7]++;
  }
}

unsigned checksum(void) { return HASH(bin); }
