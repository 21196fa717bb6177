/* Times a bundled kernel. Usage: PROGRAM ROUNDS COUNT...
   Prints the thread count and the seconds a call, for each count in each round.
   A count of 1 runs serial_kernel, the build with that pin, if it is linked. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define BATCH_SECONDS 0.002

void setup(void);
void kernel(void);
__attribute__((weak)) void serial_kernel(void);

static void (*timed)(void) = kernel;

static double seconds_a_call(long calls) {
  double start = omp_get_wtime();
  for (long call = 0; call < calls; call++)
    timed();
  return (omp_get_wtime() - start) / calls;
}

/* Doubling also warms up the threads and the caches, where a call is short
   enough for that to matter. */
static double time_batch(void) {
  for (long calls = 1;; calls *= 2) {
    double seconds = seconds_a_call(calls);
    if (seconds * calls >= BATCH_SECONDS)
      return seconds;
  }
}

int main(int argc, char **argv) {
  int rounds = atoi(argv[1]), counts = argc - 2;
  setup();
  omp_set_num_threads(atoi(argv[argc - 1]));
  time_batch();
  for (int round = 0; round < rounds; round++)
    for (int position = 0; position < counts; position++) {
      int threads = atoi(argv[2 + (position + round) % counts]);
      omp_set_num_threads(threads);
      timed = threads == 1 && serial_kernel ? serial_kernel : kernel;
      printf("%d %g\n", threads, time_batch());
    }
  return 0;
}
