/* An int8 layer with a few long rows. */
#include "shape.h"

enum { ROWS = 8, COLUMNS = BYTES / 8 };
int8_t weights[ROWS * COLUMNS] ARRAY, x[COLUMNS] ARRAY;
int y[ROWS] ARRAY, rows, columns;

void setup(void) {
  rows = ROWS, columns = COLUMNS;
  FILL_ANY(weights, -50, 100);
  FILL_ANY(x, -50, 100);
}

void kernel(void) {
#pragma omp parallel for
  for (int i = 0; i < rows; i++) {
    int sum = 0;
    for (int k = 0; k < columns; k++)
      sum += weights[i * columns + k] * x[k];
    y[i] = sum;
  }
}

unsigned checksum(void) { return HASH(y); }
