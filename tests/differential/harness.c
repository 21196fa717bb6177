/* Runs the programs whose numbers it is given, and ends the output of each with its result. */
#include "harness.h"

#include <sys/time.h>

unsigned in[128];
int zero = 0, one = 1;
static unsigned long result;
static int noted_team;

void keep(unsigned long value) { result = (result ^ value ^ result >> 29) * 0x100000001b3 + 1; }

void keep_array(const unsigned *array) {
  for (int i = 0; i < 64; i++) keep(array[i]);
}

unsigned *new_array(void) { return calloc(64, sizeof(unsigned)); }

void note_team(void) { noted_team = omp_get_num_threads(); }

static void call(const struct Program *program, int n, int threads) {
  omp_set_num_threads(threads);
  noted_team = 0;
  program->run(n);
  keep(noted_team);
}

int main(int argc, char **argv) {
  const int threads = omp_get_max_threads(), sizes[] = {0, 1, 7, 40};
  for (int i = 0; i < 128; i++) in[i] = (i * 7919 + 13) % 251;
  for (int k = 1; k < argc; k++) {
    const struct Program *program = &programs[atoi(argv[k])];
    /* CPU time, so that a busy machine does not look like a program that spins for ever. */
    const struct itimerval limit = {.it_value = {.tv_sec = 1}};
    setitimer(ITIMER_PROF, &limit, NULL);
    result = 0;
    for (int i = 0; i < 4; i++) call(program, sizes[i], threads);
    if (!program->needs_team) {
#pragma omp parallel
      if (omp_get_thread_num() == omp_get_num_threads() - 1) call(program, 9, 2);
    }
    printf("= %lx\n", result);
    fflush(stdout);
  }
  return 0;
}
