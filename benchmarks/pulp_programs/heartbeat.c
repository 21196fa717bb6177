/* Finds beats in a multi-lead ECG: baseline, slope, integration, threshold. */
#include <stdint.h>

enum { LEADS = 3, MOST = 16 * SCALE };
int16_t raw[LEADS * MOST], flat[LEADS * MOST], mixed[MOST];
int32_t means[LEADS], slope[MOST], smooth[MOST];
int leads, samples, window, beats;

void setup(void) {
  leads = LEADS, samples = MOST, window = 6;
  for (int i = 0; i < LEADS * MOST; i++)
    raw[i] = i * 733 % 401 + (i % 37 == 0) * 900;
}

void kernel(void) {
  for (int block = 0; block < 4; block++) {

#pragma omp parallel for
    for (int l = 0; l < leads; l++) {
      int sum = 0;
      for (int i = 0; i < samples; i++)
        sum += raw[l * samples + i];
      means[l] = sum / samples;
    }

#pragma omp parallel for
    for (int i = 0; i < samples; i++) {
      int sum = 0;
      for (int l = 0; l < leads; l++)
        sum += flat[l * samples + i] = raw[l * samples + i] - means[l];
      mixed[i] = sum >> 2;
    }

#pragma omp parallel for
    for (int i = 2; i < samples; i++) {
      int d = mixed[i] - mixed[i - 2];
      slope[i] = d * d;
    }

#pragma omp parallel for
    for (int i = window; i < samples; i++) {
      int sum = 0;
      for (int k = 0; k < window; k++)
        sum += slope[i - k];
      smooth[i] = sum;
    }
    int found = 0;
#pragma omp parallel for reduction(+ : found)
    for (int i = 1; i < samples; i++)
      found += smooth[i] > 60000 && smooth[i - 1] <= 60000;
    beats += found;
    raw[block] += found;
  }
}

unsigned checksum(void) { return beats * 31 + smooth[MOST - 1]; }
