#include <stdio.h>
#include <stdlib.h>

#include "filter.h"

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 1000;
  if (n < 1 || n > 100000000) {
    fprintf(stderr, "usage: %s [SAMPLES from 1 to 100000000]\n", argv[0]);
    return 2;
  }
  int *in = calloc(n + 2, sizeof *in), *out = calloc(n, sizeof *out), gains[BANDS];
  if (!in || !out) {
    perror("calloc");
    return 1;
  }
  for (int i = 0; i < n + 2; i++)
    in[i] = i % 251;
  for (int band = 0; band < BANDS; band++)
    gains[band] = 2 * band;

  smooth(out, in, n);
  halve_gains(gains);

  long long checksum = 0;
  for (int i = 0; i < n; i++)
    checksum += out[i] * gains[i % BANDS];
  printf("checksum %lld\n", checksum);
  free(in);
  free(out);
  return 0;
}
