/* Usage: clocked N...   Runs scale() 20 times at each N, and prints its team.

   Linked with --wrap=clock_gettime, so the timing code reads an invented
   clock: a call takes 1000 ns for each thread after the first, and its
   iterations are shared out at 1 ns each. Two threads win above 2000. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static long size, calls, team = 1, now = 999999000;
static float data[1 << 16];

int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
  static long readings;
  if (readings++ % 2)
    now += 1000 * (team - 1) + size / team + (calls++ ? 0 : 1000000);
  *time = (struct timespec){now / 1000000000, now % 1000000000};
  return 0;
}

/* Learns the team out of the plugin's sight. A serial copy never calls this. */
void __real___kmpc_for_static_fini(void *place, int id);
void __wrap___kmpc_for_static_fini(void *place, int id) {
  if (omp_get_thread_num() == 0)
    team = omp_get_num_threads();
  __real___kmpc_for_static_fini(place, id);
}

static void scale(long n) {
#pragma omp parallel for
  for (long i = 0; i < n; i++)
    data[i] += i;
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    size = atol(argv[i]);
    for (int call = 0; call < 20; call++) {
      team = 1;
      scale(size);
    }
    printf("%ld on %ld\n", size, team);
  }
  printf("data[5] = %g\n", data[5]);
  fflush(stdout);
  _exit(0); /* No exit handler may be needed. */
}
