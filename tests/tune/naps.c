/* A program whose best teams are the same on any machine, however busy.

   Linked with --wrap=__kmpc_for_static_init_4, so that each worksharing loop
   of a team costs a nap. Other naps stand for work. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void __real___kmpc_for_static_init_4(void *, int, int, void *, void *, void *,
                                     void *, int, int);
void __wrap___kmpc_for_static_init_4(void *place, int id, int kind, void *last,
                                     void *lower, void *upper, void *stride,
                                     int step, int chunk) {
  if (omp_get_num_threads() > 1)
    usleep(2000);
  __real___kmpc_for_static_init_4(place, id, kind, last, lower, upper, stride,
                                  step, chunk);
}

int team_size(void);
int data[64];

static void tiny(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    data[i] += i;
}

static void heavy(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    usleep(20000);
}

/* Depends on its team, but only in another file. */
static void hidden(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    data[32 + i] = team_size();
}

static void by_id(void) {
#pragma omp parallel
  data[48 + omp_get_thread_num()] = 1;
}

int main(int argc, char **argv) {
  for (int call = 0; call < 40; call++)
    tiny(atoi(argv[1]));
  heavy(argc);
  hidden(argc);
  by_id();
  printf("%d %d %d\n", data[3], data[32], data[49]);
  return 3;
}
