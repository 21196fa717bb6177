/* Times the builds of one kernel in turn. Usage: PROGRAM ROUNDS BYTES...
   Prints the bytes, the build's number and the seconds a call, for each round.
   It stops at the size where a call would take too long. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BATCH_SECONDS 0.0005
#define LONGEST_CALL_SECONDS 0.02

int resize0(int bytes);
void setup0(void);
__attribute__((weak)) void kernel0(void), kernel1(void), kernel2(void);
static void (*const kernels[])(void) = {kernel0, kernel1, kernel2};

void *allocate(unsigned long bytes) {
  return memset(aligned_alloc(64, (bytes + 63) / 64 * 64), 0, bytes);
}

/* How the captured variables fall on cache lines changes a fork by 10%, so a
   batch takes every alignment of the stack in turn. */
static double seconds_a_call(int variant, long calls) {
  double start = omp_get_wtime();
  for (int quarter = 0; quarter < 4; quarter++) {
    volatile char padding[16 + 16 * quarter];
    padding[0] = 0;
    for (long call = quarter; call < calls; call += 4)
      kernels[variant]();
  }
  return (omp_get_wtime() - start) / calls;
}

/* Doubling also brings the data back into this build's caches. */
static double time_batch(int variant) {
  for (long calls = 1;; calls *= 2) {
    double seconds = seconds_a_call(variant, calls);
    if (seconds * calls >= BATCH_SECONDS && (calls > 1 || seconds > 0.002))
      return seconds;
  }
}

int main(int argc, char **argv) {
  double slowest = 0;
  for (int at = 2; at < argc && slowest < LONGEST_CALL_SECONDS; at++) {
    if (!resize0(atoi(argv[at])))
      continue;
    setup0();
    time_batch(0);
    for (int round = 0; round < atoi(argv[1]); round++) {
      slowest = 0;
      for (int turn = 0; turn < VARIANTS; turn++) {
        /* Each build follows each other one equally often. */
        int step = round % 2 ? VARIANTS - turn : turn;
        int variant = (round / 2 + step) % VARIANTS;
        double seconds = time_batch(variant);
        printf("%s %d %g\n", argv[at], variant, seconds);
        slowest = seconds > slowest ? seconds : slowest;
      }
    }
  }
  return 0;
}
