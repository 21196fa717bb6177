/* Halves an 8-bit image by the maximum of each 2 x 2 block. */
#include "shape.h"

SQUARE_ROOT(ROOT, BYTES / 4);
enum { SIDE = ROOT / 2 * 2 };
uint8_t x[4 * SIDE * SIDE] ARRAY, y[SIDE * SIDE] ARRAY;
int height, width;

static inline int larger(int a, int b) { return a > b ? a : b; }

void setup(void) {
  height = width = SIDE;
  FILL_ANY(x, 0, 256);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < height; i++)
    for (int j = 0; j < width; j++) {
      const uint8_t *top = x + 4 * i * width + 2 * j, *bottom = top + 2 * width;
      y[i * width + j] =
          larger(larger(top[0], top[1]), larger(bottom[0], bottom[1]));
    }
}

unsigned checksum(void) { return HASH(y); }
