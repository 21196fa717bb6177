/* Branches: finds each of a few keys in a sorted table. */
#include "../kernel.h"

enum { KEYS = WORDS / 32, N = WORDS - 2 * KEYS };
data table[N] ARRAY, key[KEYS] ARRAY;
int place[KEYS] ARRAY;

void setup(void) {
  for (int i = 0; i < N; i++)
    table[i] = 2 * i;
  FILL(key, 0, 2 * N);
}

void kernel(void) {
#pragma omp parallel for
  for (int k = 0; k < KEYS; k++) {
    int low = 0, high = N;
    while (low < high) {
      int middle = (low + high) >> 1;
      if (table[middle] < key[k])
        low = middle + 1;
      else
        high = middle;
    }
    place[k] = low;
  }
}

unsigned checksum(void) { return HASH(place); }
