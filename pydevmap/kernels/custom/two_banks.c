/* Banks: a stride of 8 words keeps every access in two of the 16. */
#include "../kernel.h"

enum { N = WORDS / 8 };
volatile data a[N][8] ARRAY;

void setup(void) {
  for (int i = 0; i < N; i++)
    a[i][0] = i & 63;
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    for (int r = 0; r < 6; r++) {
      data first = a[i][0], second = a[i][0];
      a[i][0] = first;
      a[i][0] = second + 1;
    }
}

unsigned checksum(void) { return hash_words((const data *)a, 8 * N); }
