/* Reductions: the sum, the sum of squares and the largest value together. */
#include "../kernel.h"

enum { N = WORDS };
data a[N] ARRAY, result[3];

void setup(void) { FILL(a, -16, 32); }

void kernel(void) {
  data sum = 0, squares = 0, largest = -16;
#pragma omp parallel for reduction(+ : sum, squares) reduction(max : largest)
  for (int i = 0; i < N; i++) {
    sum += a[i];
    squares += a[i] * a[i];
    largest = a[i] > largest ? a[i] : largest;
  }
  result[0] = sum;
  result[1] = squares;
  result[2] = largest;
}

unsigned checksum(void) { return HASH(result); }
