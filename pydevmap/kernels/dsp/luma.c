/* Red, green and blue to BT.601 luma. */
#include "../kernel.h"

enum { N = WORDS / 4 };
data pixel[N][3] ARRAY, luma[N] ARRAY;

void setup(void) { FILL(pixel, 0, 256); }

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    luma[i] = scale(pixel[i][0], FRACTION(77)) +
              scale(pixel[i][1], FRACTION(150)) +
              scale(pixel[i][2], FRACTION(29));
}

unsigned checksum(void) { return HASH(luma); }
