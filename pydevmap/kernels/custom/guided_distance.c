/* Scheduling: chunks that shrink as the loop nears its end. */
#include "../kernel.h"

enum { N = WORDS / 4 };
data point[N][3] ARRAY, distance[N] ARRAY;

void setup(void) { FILL(point, -64, 128); }

void kernel(void) {
#pragma omp parallel for schedule(guided)
  for (int i = 0; i < N; i++)
    distance[i] = magnitude(point[i][0] - 5) + magnitude(point[i][1] + 9) +
                  magnitude(point[i][2] - 2);
}

unsigned checksum(void) { return HASH(distance); }
