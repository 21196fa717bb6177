/* Usage: team_change ALL COUNT...

   Prints for each COUNT the seconds that a region on COUNT threads loses by
   standing between regions on ALL: the runtime shrinks its team, and grows it. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 9, PAIRS = 20 };

static void region(int threads) {
#pragma omp parallel num_threads(threads)
  __asm__ volatile("");
}

static double pair_seconds(int first, int second) {
  region(second);
  double start = omp_get_wtime();
  for (int pair = 0; pair < PAIRS; pair++) {
    region(first);
    region(second);
  }
  return (omp_get_wtime() - start) / PAIRS;
}

static int by_value(const void *a, const void *b) {
  double left = *(const double *)a, right = *(const double *)b;
  return (left > right) - (left < right);
}

int main(int argc, char **argv) {
  int all = atoi(argv[1]);
  for (int word = 2; word < argc; word++) {
    int count = atoi(argv[word]);
    double lost[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      double steady = (pair_seconds(all, all) + pair_seconds(count, count)) / 2;
      lost[round] = pair_seconds(count, all) - steady;
    }
    qsort(lost, ROUNDS, sizeof *lost, by_value);
    printf("%g\n", lost[ROUNDS / 2] > 0 ? lost[ROUNDS / 2] : 0);
  }
}
