/* The four-point integer DCT of H.264 on the rows, then columns, of blocks. */
#include "../kernel.h"

enum { N = WORDS / 16 };
data block[N][16] ARRAY;
static inline void transform(data *p, int step) {
  data s0 = p[0] + p[3 * step], s1 = p[step] + p[2 * step];
  data d0 = p[0] - p[3 * step], d1 = p[step] - p[2 * step];
  p[0] = s0 + s1;
  p[step] = 2 * d0 + d1;
  p[2 * step] = s0 - s1;
  p[3 * step] = d0 - 2 * d1;
}

void setup(void) { FILL(block, -128, 256); }

void kernel(void) {
#pragma omp parallel for
  for (int b = 0; b < N; b++) {
    for (int row = 0; row < 4; row++)
      transform(&block[b][4 * row], 1);
    for (int column = 0; column < 4; column++)
      transform(&block[b][column], 4);
  }
}

unsigned checksum(void) { return HASH(block); }
