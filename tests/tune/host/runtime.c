/* Stands for a slow OpenMP runtime, so plain clang builds it. Link it with
   --wrap=__kmpc_for_static_init_4. */
#include <omp.h>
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

int real_threads(void) { return omp_get_num_threads(); }
