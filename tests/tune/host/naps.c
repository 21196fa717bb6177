/* A program whose best teams are the same on any machine, however busy.

   Linked with runtime.c, so that each worksharing loop of a real team costs a
   nap. Other naps stand for work. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((annotate("pydevmap_harmless"))) static void work(void) {
  usleep(20000);
}

int team_size(void);
__attribute__((annotate("pydevmap_harmless"))) int real_threads(void);
int data[64];

static void tiny(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    data[i] += i;
}

static void heavy(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    work();
}

/* Calls another file of the same build. */
static void linked(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    data[40 + i] = team_size();
}

/* Falsely declared harmless, so only a run can show that it is not. */
static void hidden(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    data[32 + i] = real_threads();
}

static void by_thread(void) {
  static _Thread_local int calls;
#pragma omp parallel
  data[48 + omp_get_thread_num()] = ++calls;
}

int main(int argc, char **argv) {
  for (int call = 0; call < 40; call++)
    tiny(atoi(argv[1]));
  heavy(argc);
  hidden(argc);
  linked(argc);
  by_thread();
  printf("%d %d %d\n", data[3], data[32], data[49]);
  return 3;
}
