/* Blurs and halves an 8-bit image level by level, and counts edges in each. */
#include <stdint.h>

enum { SIDE = 8 + 2 * SCALE };
uint8_t image[SIDE * SIDE], blurred[SIDE * SIDE];
int side, edges;

void setup(void) {
  side = SIDE;
  for (int i = 0; i < SIDE * SIDE; i++)
    image[i] = i * i / 7 % 251;
}

void kernel(void) {
  for (int n = side; n >= 4; n /= 2) {

#pragma omp parallel for
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++) {
        const uint8_t *p = image + y * n + x;
        blurred[y * n + x] = (4 * p[0] + p[-1] + p[1] + p[-n] + p[n]) >> 3;
      }
    int count = 0;
#pragma omp parallel for reduction(+ : count)
    for (int i = 1; i < n * n; i++)
      count += blurred[i] > blurred[i - 1] + 20;
    edges = 3 * edges + count;

#pragma omp parallel for
    for (int y = 0; y < n / 2; y++)
      for (int x = 0; x < n / 2; x++)
        image[y * (n / 2) + x] = blurred[2 * y * n + 2 * x];
  }
}

unsigned checksum(void) { return edges; }
