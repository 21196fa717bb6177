/* A 1D convolutional network in int8, with two dense layers. */
#include <stdint.h>

enum { IN = 3, OUT = 8, WIDTH = 3, MOST = 4 * SCALE, HIDDEN = 12, CLASSES = 5 };
int8_t x[IN * (MOST + WIDTH)], taps[OUT * IN * WIDTH], maps[OUT * MOST],
    pooled[OUT * MOST / 2], w1[HIDDEN * OUT * MOST / 2], hidden[HIDDEN],
    w2[CLASSES * HIDDEN], logits[CLASSES];
int length, filters, units, classes;

static inline int8_t relu(int x) { return x < 0 ? 0 : x > 127 ? 127 : x; }

static void fill(int8_t *to, int count) {
  for (int i = 0; i < count; i++)
    to[i] = i * 29 % 23 - 9;
}

void setup(void) {
  length = MOST, filters = OUT, units = HIDDEN, classes = CLASSES;
  fill(x, sizeof x), fill(taps, sizeof taps), fill(w1, sizeof w1),
      fill(w2, sizeof w2);
}

static void dense(const int8_t *in, const int8_t *w, int8_t *out, int rows,
                  int columns) {
#pragma omp parallel for
  for (int r = 0; r < rows; r++) {
    int sum = 0;
    for (int c = 0; c < columns; c++)
      sum += w[r * columns + c] * in[c];
    out[r] = relu(sum >> 6);
  }
}

void kernel(void) {
  int n = length, f = filters;

#pragma omp parallel for
  for (int o = 0; o < f; o++)
    for (int t = 0; t < n; t++) {
      int sum = 0;
      for (int c = 0; c < IN; c++)
        for (int k = 0; k < WIDTH; k++)
          sum += taps[(o * IN + c) * WIDTH + k] * x[c * (n + WIDTH) + t + k];
      maps[o * n + t] = relu(sum >> 2);
    }

#pragma omp parallel for
  for (int i = 0; i < f * n / 2; i++)
    pooled[i] = maps[2 * i] > maps[2 * i + 1] ? maps[2 * i] : maps[2 * i + 1];
  dense(pooled, w1, hidden, units, f * n / 2);
  dense(hidden, w2, logits, classes, units);
}

unsigned checksum(void) { return logits[0] + 131 * logits[3] + 7 * hidden[5]; }
