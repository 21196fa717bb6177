/* The CRC-32 of each packet of 20 words, a bit at a time. */
#include "../kernel.h"

enum { LENGTH = 20, PACKETS = WORDS / (LENGTH + 1) };
unsigned packet[PACKETS][LENGTH] ARRAY, crc[PACKETS] ARRAY;

void setup(void) { FILL(packet, 0, 1 << 20); }

void kernel(void) {
#pragma omp parallel for
  for (int p = 0; p < PACKETS; p++) {
    unsigned remainder = ~0u;
    for (int w = 0; w < LENGTH; w++) {
      remainder ^= packet[p][w];
      for (int bit = 0; bit < 32; bit++)
        remainder = remainder >> 1 ^ (0xedb88320u & -(remainder & 1));
    }
    crc[p] = ~remainder;
  }
}

unsigned checksum(void) { return HASH(crc); }
