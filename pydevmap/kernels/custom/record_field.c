/* Banks: a window over one field of 64-byte records, all in one bank. */
#include "../kernel.h"

enum { N = WORDS / 16 };
struct {
  data value, rest[15];
} record[N + 7] ARRAY;
data window[N] ARRAY;

void setup(void) { FILL(record, 0, 64); }

void kernel(void) {
#pragma omp parallel for schedule(static, 2)
  for (int i = 0; i < N; i++) {
    data sum = 0;
    for (int k = 0; k < 8; k++)
      sum += record[i + k].value;
    window[i] = sum;
  }
}

unsigned checksum(void) { return HASH(window); }
