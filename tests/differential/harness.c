/* harness MODE SECONDS NUMBER... runs those programs, and ends the output of each with "= RESULT".
   In the mode "threads", the result is how many threads a process of its own came to have.
   In the mode "carriers", it is the size of the probe's team and the threads that carried it. */
#define _GNU_SOURCE
#include "harness.h"

#include <dirent.h>
#include <sys/time.h>
#include <sys/wait.h>

unsigned in[128];
int zero = 0, one = 1;
static unsigned long result;
static pid_t carriers[64];

void keep(unsigned long value) { result = (result ^ value ^ result >> 29) * 0x100000001b3 + 1; }

void keep_array(const unsigned *array) {
  for (int i = 0; i < 64; i++) keep(array[i]);
}

void keep_bits(double value) {
  unsigned long bits;
  memcpy(&bits, &value, sizeof bits);
  keep(isnan(value) ? 1 : bits); /* A NaN's sign and payload are the compiler's choice. */
}

unsigned *new_array(void) { return calloc(64, sizeof(unsigned)); }

void note_carrier(int member) { carriers[member] = gettid(); }

static void print_carriers(void) {
  int members = 0, threads = 0;
  probe();
  for (; carriers[members]; members++) {
    int first = 0;
    while (carriers[first] != carriers[members]) first++;
    threads += first == members;
  }
  printf("= %d_on_%d\n", members, threads);
}

static int count_threads(void) {
  int count = 0;
  DIR *tasks = opendir("/proc/self/task");
  for (struct dirent *each; (each = readdir(tasks));) count += each->d_name[0] != '.';
  closedir(tasks);
  return count;
}

static void call(const struct Program *program, int n, int threads) {
  omp_set_num_threads(threads);
  program->run(n);
}

static void call_at_each_size(const struct Program *program, int threads, int seconds) {
  /* CPU time, so that a busy machine does not look like a program that spins for ever. */
  const struct itimerval limit = {.it_value = {.tv_sec = seconds}};
  const int sizes[] = {0, 1, 7, 40};
  setitimer(ITIMER_PROF, &limit, NULL);
  for (int i = 0; i < 4; i++) call(program, sizes[i], threads);
}

static void print_threads(const struct Program *program, int threads, int seconds) {
  int status;
  if (!fork()) {
    call_at_each_size(program, threads, seconds);
    _exit(100 + count_threads());
  }
  wait(&status);
  /* A program that ends early counts as none. */
  printf("= %d\n", WIFEXITED(status) && WEXITSTATUS(status) > 100 ? WEXITSTATUS(status) - 100 : 0);
}

static void print_result(const struct Program *program, int threads, int seconds) {
  result = 0;
  call_at_each_size(program, threads, seconds);
  if (!program->needs_team) {
#pragma omp parallel
    if (omp_get_thread_num() == omp_get_num_threads() - 1) call(program, 9, 2);
  }
  printf("= %lx\n", result);
}

int main(int argc, char **argv) {
  const int threads = atoi(getenv("OMP_NUM_THREADS")), seconds = atoi(argv[2]);
  for (int i = 0; i < 128; i++) in[i] = (i * 7919 + 13) % 251;
  for (int k = 3; k < argc; k++) {
    const struct Program *program = &programs[atoi(argv[k])];
    if (!strcmp(argv[1], "carriers"))
      print_carriers();
    else if (!strcmp(argv[1], "threads"))
      print_threads(program, threads, seconds);
    else
      print_result(program, threads, seconds);
    fflush(stdout);
  }
  return 0;
}
