#include "filter.h"
#include <omp.h>

/* `in` holds n + 2 samples. */
void smooth(int *out, const int *in, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    out[i] = (in[i] + 2 * in[i + 1] + in[i + 2]) >> 2;
}

void halve_gains(int gains[BANDS]) {
#pragma omp parallel for
  for (int band = 0; band < BANDS; band++)
    gains[band] >>= 1;
}
